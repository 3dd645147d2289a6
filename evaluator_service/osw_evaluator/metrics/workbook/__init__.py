"""Metrics of workbooks and their CSV exports."""
