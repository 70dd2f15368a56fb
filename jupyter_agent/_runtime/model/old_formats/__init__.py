"""Replays the replies that store formats 1 and 2 kept."""
