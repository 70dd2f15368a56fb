"""The way in from a notebook: magics and kernel hooks."""
