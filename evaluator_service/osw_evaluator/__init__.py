"""The evaluator: the task format, setup steps, getters and metrics."""
