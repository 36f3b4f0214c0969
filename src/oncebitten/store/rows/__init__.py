"""Each table, or group of tables, read and written as plain data."""
