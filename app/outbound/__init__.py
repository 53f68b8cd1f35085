"""Calls to other servers: HTTP within a deadline, and the webhooks that users set."""
