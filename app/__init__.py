"""forecastd: a self-hosted forecasting service."""
