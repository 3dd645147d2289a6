"""The small read-only disk from which a guest takes, at boot, what its image does not hold."""

from pathlib import Path

from osw._core.atomic import atomic_writer
from osw.rpc.tokens import digest
from osw_host.providers.shared.daemon_code import archive, code_archive

# A snapshot's guest remembers the size of its disks, so this one's never changes.
_SEED_BYTES = 64 * 2**20


def write_seed(path: Path, key: str, screen: tuple[int, int]) -> None:
    """The disk is a tar, with no file system around it."""
    files = {"key-digest": digest(key).encode(), "screen": b"%dx%d" % screen, "code.tar": code_archive()}
    with atomic_writer(path, 0o600, durable=False) as file:
        file.write(archive(files))
        file.truncate(_SEED_BYTES)
