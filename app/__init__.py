"""forecastd: a self-hosted forecasting service."""

import os
import zoneinfo

# Take time zones from the tzdata package alone. The host's files may be older, and differ between
# the machines of one service.
zoneinfo.reset_tzpath([])

# Arrow's own allocator keeps memory for each thread, and shares none of it with NumPy.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")  # For parsing CSV, which still uses it.
