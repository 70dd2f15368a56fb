"""A sample of a job: what the rest would cost, how right it is, and what packs change."""
