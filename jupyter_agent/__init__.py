"""Quota-limited LLM agents that work on the live data in a Jupyter kernel."""
