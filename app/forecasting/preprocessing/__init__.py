"""What is done to a series before a model sees it: transforms, seasons, calendars and repairs."""
