"""The sweep, which retires lessons whose checkout has moved on."""
