"""Metrics: pure functions that judge a result, grouped by application or file format."""
