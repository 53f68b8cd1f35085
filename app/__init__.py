"""forecastd: a self-hosted forecasting service."""

import zoneinfo

# Take time zones from the tzdata package alone. The host's files may be older, and differ between
# the machines of one service.
zoneinfo.reset_tzpath([])
