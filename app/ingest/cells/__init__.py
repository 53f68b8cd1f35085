"""Columns of cells, and how people write dates, numbers and names in them."""
