"""The `files` tools: list, search, read and write documents under one folder."""
