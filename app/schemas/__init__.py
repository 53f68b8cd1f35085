"""Requests and replies of the HTTP API."""
