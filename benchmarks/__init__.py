"""Timings and accuracy, measured on a running server. See docs/benchmarks.md."""
