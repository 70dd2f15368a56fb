"""Notebooks, and the chats and jobs that have their names within a notebook or a script."""
