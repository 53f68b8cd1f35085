"""From series to results: fitting, refreshing and reporting."""
