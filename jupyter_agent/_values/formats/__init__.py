"""File formats that more than one feature reads."""
