"""A series, its timeline, and placing new points on it."""
