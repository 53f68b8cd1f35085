"""Forecasts of sums of series that add up: align, sum, forecast the sums, then reconcile."""
