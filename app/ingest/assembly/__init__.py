"""Making series from a table and its layout."""
