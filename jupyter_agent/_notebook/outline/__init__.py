"""The outline of the notebook that a turn of its agent sends to the model."""
