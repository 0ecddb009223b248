"""Metrics, buckets and statistics, on plain arrays."""
