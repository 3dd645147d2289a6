"""The host controller's own gRPC services."""
