"""The notebook that a kernel serves, as its page and its file have it."""
