"""The `python` tool: model-written code, run on the user's live variables."""
