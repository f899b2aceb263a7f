"""A user's structured map, one example at a time: checks of its answers, and best rivals."""
