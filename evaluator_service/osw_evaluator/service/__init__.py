"""The evaluator's gRPC services."""
