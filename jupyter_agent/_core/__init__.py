"""Plain data and rules: no IO, asyncio or Jupyter."""
