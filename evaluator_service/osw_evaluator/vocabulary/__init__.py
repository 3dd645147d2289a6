"""Loading and calling the steps, getters and metrics that a task names, and parsing their parameters."""
