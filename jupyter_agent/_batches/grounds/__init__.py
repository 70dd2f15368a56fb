"""What an answer rests on outside its job's definition, and whether that still holds."""
