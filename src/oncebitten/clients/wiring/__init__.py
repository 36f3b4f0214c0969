"""What the clients' `settings` modules share: putting our hook into a file that is the user's."""
