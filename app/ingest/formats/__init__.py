"""From bytes to a table with named columns."""
