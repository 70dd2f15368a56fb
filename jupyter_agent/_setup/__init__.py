"""Set-up without code: choose a model, give a key, try both, and keep them."""
