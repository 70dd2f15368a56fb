"""The database file: its connection, its thread, its locks and the processes that share it."""
