"""Models that learn from many series at once."""
