"""Metrics of decks."""
