"""VMware's `key = "value"` files: a machine's .vmx, and the .vmsd that lists its snapshots."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from osw._core.atomic import write_atomically
from osw.errors import InvalidArgumentError, LimitError
from osw.local.pools import PoolConfig

MAX_FILE_BYTES = 4 * 2**20
_ESCAPE = re.compile(rb"\|([0-9A-Fa-f]{2})")


@dataclass(frozen=True)
class SavedState:
    """A snapshot, as the .vmsd describes it."""

    uid: str
    name: str
    """What vmrun knows it by: its title, or its path from the root if another has that title."""
    parent: str
    live: bool
    current: bool
    create_time: float


def _lines(path: Path) -> list[bytes]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LimitError(f"{path} is too large for a VMware settings file; give the machine's .vmx.")
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:
        raise InvalidArgumentError(
            f"{path} is not a VMware settings file; if you edited it, save it as UTF-8."
        )
    return data.splitlines()


def _entry(line: bytes) -> tuple[str, bytes]:
    key, _, value = line.partition(b"=")
    quoted = re.match(rb'\s*"([^"]*)"', value)
    return key.strip().decode("latin-1").lower(), quoted[1] if quoted else value.strip()


def read_settings(path: Path) -> dict[str, str]:
    """A file's values, by lower-case key."""
    raw = dict(_entry(line) for line in _lines(path) if b"=" in line and not line.lstrip().startswith(b"#"))
    encoding = raw.get(".encoding", b"UTF-8").decode("latin-1")
    try:
        return {
            key: _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), value).decode(encoding)
            for key, value in raw.items()
        }
    except (LookupError, UnicodeError):
        raise InvalidArgumentError(
            f"{path} cannot be read as {encoding}, which its `.encoding` line names; correct that line."
        ) from None


def memory_mb(vmx: Path) -> int:
    """Return the machine's memory. Raises InvalidArgumentError if the file is not a .vmx."""
    settings = read_settings(vmx)
    if vmx.suffix.lower() != ".vmx" or not {"config.version", "encryption.data"} & settings.keys():
        raise InvalidArgumentError(f"{vmx} is not a VMware machine; give the .vmx file in its folder.")
    size = settings.get("memsize", "")
    return int(size) if size.isdecimal() else PoolConfig().memory_mb


def change_settings(path: Path, changes: Mapping[str, str | None]) -> None:
    """Set keys to plain ASCII values, or remove them with None. Other lines keep their bytes."""
    changed = {key.lower() for key in changes}
    kept = [line for line in _lines(path) if _entry(line)[0] not in changed]
    added = [f'{key} = "{value}"'.encode() for key, value in changes.items() if value is not None]
    write_atomically(path, b"\n".join([*kept, *added, b""]))


def read_snapshots(vmx: Path) -> list[SavedState]:
    """A machine's snapshots, depth first, with siblings oldest first."""
    path = vmx.with_suffix(".vmsd")
    if not path.exists():
        return []
    settings = read_settings(path)
    try:
        return _as_tree(settings)
    except (KeyError, ValueError) as error:
        raise InvalidArgumentError(
            f"{path} is damaged ({error}); open the machine's Snapshot Manager in VMware to check it."
        ) from None


def _as_tree(settings: Mapping[str, str]) -> list[SavedState]:
    # VMware leaves entries past the count behind when it deletes a snapshot.
    count = int(settings.get("snapshot.numsnapshots", "0"))
    children: dict[str, list[SavedState]] = defaultdict(list)
    titles: Counter[str] = Counter()
    for index in range(count):
        state = _saved_state(settings, f"snapshot{index}.")
        children[settings.get(f"snapshot{index}.parent", "0")].append(state)
        titles[state.name] += 1

    def below(uid: str, name: str, path: str) -> list[tuple[SavedState, str]]:
        newest_first = sorted(children.pop(uid, []), key=lambda child: -int(child.uid))
        return [(replace(child, parent=name), path + child.name) for child in newest_first]

    tree, pending = [], below("0", "", "")
    while pending:
        state, path = pending.pop()
        tree.append(state if titles[state.name] == 1 else replace(state, name=path))
        pending += below(state.uid, tree[-1].name, f"{path}/")
    if children:
        raise ValueError(f"snapshot {min(children)} is missing")
    return tree


def _saved_state(settings: Mapping[str, str], prefix: str) -> SavedState:
    high, low = (int(settings.get(f"{prefix}createtime{half}", "0")) for half in ("high", "low"))
    return SavedState(
        uid=settings[f"{prefix}uid"],
        name=settings[f"{prefix}displayname"],
        parent="",
        live=int(settings.get(f"{prefix}type", "0")) != 0,
        current=settings[f"{prefix}uid"] == settings.get("snapshot.current"),
        create_time=(high * 2**32 + low % 2**32) / 1e6,
    )
