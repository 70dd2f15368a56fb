"""One SQLite file that every kernel of a user shares. Nothing in it is deleted unasked."""
