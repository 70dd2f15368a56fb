"""Gets the answers that a job lacks: a row at a time, in packs, or in parts."""
