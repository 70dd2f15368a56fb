"""The agent loop, tool dispatch and cancellation."""
