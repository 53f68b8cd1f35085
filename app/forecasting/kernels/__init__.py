"""The compiled loops behind the models."""
