"""Series, models and forecasts. Nothing here does I/O."""
