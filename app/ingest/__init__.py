"""Files to series. Only `reader` is imported from outside."""
