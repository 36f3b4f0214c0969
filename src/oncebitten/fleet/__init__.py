"""Many agents on many hosts: the server, the executor, and the checks on them."""
