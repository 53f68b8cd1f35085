"""Looking at a series before choosing a model."""
