"""Scoring evidence with OSWorld's own metrics, for a number that compares with published ones."""
