"""The ARIMA families."""
