"""Runs a workflow for each file that arrives in a folder."""
