"""Models that give another model a changed view of the series."""
