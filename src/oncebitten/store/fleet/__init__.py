"""What a host keeps of its fleet, and sends to it. Light."""
