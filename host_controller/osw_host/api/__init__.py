"""The host controller's gRPC services, and the forwarding of the other services' calls."""
