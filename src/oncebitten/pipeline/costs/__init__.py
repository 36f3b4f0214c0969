"""What sessions cost, and the burns and loops among them."""
