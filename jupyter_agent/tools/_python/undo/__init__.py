"""Sees what a call changed, and keeps what is needed to take it back."""
