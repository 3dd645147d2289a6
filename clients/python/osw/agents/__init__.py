"""Agents, as the runner drives them."""
