"""Which program serves each of the protocol's services, as the protos' `server` option says."""

import pkgutil
from importlib import import_module
from typing import Any

import osw.v1
from osw.errors import InternalError
from osw.v1 import routing_pb2


def services_of(server: int) -> list[Any]:
    """Return the descriptors of one program's services. Raises InternalError if any service names none."""
    names = (module.name for module in pkgutil.iter_modules(osw.v1.__path__, "osw.v1."))
    files = [import_module(name).DESCRIPTOR for name in names if name.endswith("_pb2")]
    return [each for file in files for each in file.services_by_name.values() if _server_of(each) == server]


def _server_of(service: Any) -> int:
    if server := service.GetOptions().Extensions[routing_pb2.server]:
        return int(server)
    raise InternalError(f"{service.full_name} does not say which program serves it; set its `server` option.")
