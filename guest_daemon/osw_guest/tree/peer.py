"""How to reach one application's objects."""

from typing import NamedTuple

from osw_guest.tree import wire
from osw_guest.tree.connection import Connection


class Peer(NamedTuple):
    bus_name: str
    connection: Connection
    direct: bool  # Whether the connection is to the application itself, and not to the bus.

    def locate(self, path: str) -> bytes:
        return wire.target(path, "" if self.direct else self.bus_name)

    def own(self, references: bytes) -> list[str]:
        """The paths of those objects in a reply that are this application's."""
        return [path for owner, path in wire.struct_array(references, 2) if owner == self.bus_name]
