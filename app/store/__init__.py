"""Tables and queries. The caller owns the transaction."""
