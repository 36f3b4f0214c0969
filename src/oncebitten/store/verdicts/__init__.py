"""What people and agents have ruled on failures and patterns, as rows."""
