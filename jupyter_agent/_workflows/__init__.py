"""Workflows: the format, the engine that runs one, and the watcher that feeds it files."""
