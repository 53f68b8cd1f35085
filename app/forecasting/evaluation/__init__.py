"""How good forecasts are: backtests, and the accuracy of those that were issued."""
