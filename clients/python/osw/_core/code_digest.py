"""Digests of source code. In a checkout, the code changes while the version number stays the same."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec

from osw.errors import PreconditionError

SERVICE_PACKAGES = ("osw", "osw_deploy", "osw_evaluator", "osw_guest", "osw_host")


def digest_of(sources: Iterable[bytes]) -> str:
    """Return a short digest of these files' contents, which is the same whatever their line endings."""
    whole = hashlib.sha256()
    for source in sources:
        whole.update(hashlib.sha256(source.replace(b"\r\n", b"\n")).digest())
    return whole.hexdigest()[:12]


def code_digest(*modules: str) -> str:
    """Return a digest of these packages' or modules' Python source, as it is on disk now."""
    return digest_of(source for module in modules for source in _sources(module))


def _sources(module: str) -> Iterator[bytes]:
    spec = find_spec(module)
    if spec is None:
        return
    folders = (each for place in spec.submodule_search_locations or () for each in os.walk(place))
    paths = [f"{folder}/{name}" for folder, _, names in folders for name in names if name.endswith(".py")]
    for path in sorted(path.replace(os.sep, "/") for path in paths) or [spec.origin or ""]:
        # An upgrade may be removing the file, or it may be an editor's dangling link.
        with suppress(OSError), io.FileIO(path) as file:
            yield file.read()


class LoadedCode:
    """The code that a service started with."""

    def __init__(self, service: str, *modules: str) -> None:
        self._service = service
        self._modules = modules
        self.digest = code_digest(*modules)

    def require_unchanged(self) -> None:
        """Raise PreconditionError if the source on disk is no longer what the service started with."""
        if code_digest(*self._modules) != self.digest:
            raise PreconditionError(
                f"The code of the {self._service} was upgraded or edited after it started; "
                "restart it on its own machine (`osw-ctl down` stops the local services)."
            )
