"""What passes between a host and its server, and what each keeps of that. Light."""
