"""Takes digests of all that the user's code can reach, to tell later whether it has changed."""
