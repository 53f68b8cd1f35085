"""Statistical tests and decompositions, independent of any model."""
