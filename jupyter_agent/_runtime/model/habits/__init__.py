"""What models write in place of what they were asked for, and what they meant by it."""
