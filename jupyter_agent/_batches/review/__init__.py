"""Looking through a job's rows, and correcting their answers."""
