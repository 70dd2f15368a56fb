"""The tools that read, change and run the cells of the open notebook."""
