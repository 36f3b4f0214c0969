"""Where things are kept: the home folder and the database."""
