"""Which notebook a kernel is running: its file, and what the store knows it as."""
