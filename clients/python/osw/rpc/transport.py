"""What an address means: a Unix socket, or a host and port."""

from typing import Any

import grpc


def open_channel(address: str, options: list[tuple[str, Any]]) -> grpc.Channel:
    return grpc.insecure_channel(address, options)
