"""Company clouds: where each serves a model, and the credentials that its own library finds."""
