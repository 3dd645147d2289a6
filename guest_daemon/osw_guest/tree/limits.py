"""How much one read may take. accessibility.proto states the same."""

import time

MAX_NODES = 50_000
MAX_DEPTH = 200
MAX_BYTES = 16 * 2**20
MAX_TEXT = 1_000_000
MAX_SECONDS = 20

# The worker's exit codes for a bus that does not answer, and for one that all applications have lost.
EXIT_BUS_SILENT = 3
EXIT_BUS_EMPTY = 4


class Budget:
    """What is left of one read's limits, and whether anything was left out for them."""

    def __init__(self) -> None:
        self.truncated = False
        self.deadline = time.monotonic() + MAX_SECONDS
        self._nodes, self._bytes = MAX_NODES - 1, MAX_BYTES

    def take_nodes(self, wanted: int) -> int:
        """Take up to this many nodes from the budget, and return how many were granted."""
        granted = min(wanted, self._nodes) if self.has_time() else 0
        self._nodes -= granted
        self.truncated |= granted < wanted
        return granted

    def take_bytes(self, wanted: int) -> bool:
        if wanted > self._bytes:
            self.truncated = True
            return False
        self._bytes -= wanted
        return True

    def take_all(self, nodes: int, size: int) -> bool:
        """Take this many nodes and bytes if both fit, and say whether they did."""
        if nodes > self._nodes or size > self._bytes:
            return False
        self._nodes, self._bytes = self._nodes - nodes, self._bytes - size
        return True

    def has_time(self) -> bool:
        if time.monotonic() < self.deadline:
            return True
        self.truncated = True
        return False
