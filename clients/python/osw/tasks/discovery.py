"""Finding task files among the files, folders and lists that a user names, and reading them."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from osw.errors import InvalidArgumentError, LimitError, NotFoundError

MAX_TASK_BYTES = 4 * 2**20

EXAMPLES = Path(__file__).parents[1] / "examples"

StrPath = str | os.PathLike[str]


def read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TASK_BYTES + 1)
    except FileNotFoundError:
        raise NotFoundError(f"There is no task file {path}.") from None
    except OSError as error:
        raise InvalidArgumentError(f"Cannot read {path} ({error.strerror}); name a task file.") from None
    if len(data) > MAX_TASK_BYTES:
        raise LimitError(f"{path} is larger than the limit of {MAX_TASK_BYTES:,} bytes for a task file.")
    try:
        return json.loads(data, object_pairs_hook=_object)
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"{path} is not valid JSON ({error}).") from None


def find_task_files(paths: Iterable[StrPath]) -> list[Path]:
    """Return each task file, valid or not, that these files, folders, lists and `@examples` name."""
    found: dict[Path, Path] = {}
    for path in (EXAMPLES if str(each) == "@examples" else Path(each) for each in paths):
        if not path.exists():
            raise NotFoundError(f"There is no task file, folder or list {path}.")
        files = list(_in_folder(path) if path.is_dir() else _in_file(path))
        if not files:
            raise InvalidArgumentError(f"{path} holds no task; a task is a .json file with an `evaluator`.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"one object has the key {repeated!r} twice")
    return mapping


def _in_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder's tasks. Linked folders come last, so a task keeps the domain of its real folder."""
    tops, seen = [folder], set()
    for top in tops:
        for parent, folders, names in os.walk(top):
            if (real := os.path.realpath(parent)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            links = [path for name in folders if (path := Path(parent, name)).is_symlink()]
            # A link to a folder above itself is a loop, and would bring in tasks that were not asked for.
            tops += [link for link in links if not Path(real).is_relative_to(link.resolve())]
            for name in sorted(names):
                path = Path(parent, name)
                if path.suffix.lower() == ".json" and not name.startswith(".") and _is_meant_as_task(path):
                    yield path


def _is_meant_as_task(path: Path) -> bool:
    """Return whether a JSON file is a task, even a broken one, and not a list or a task's data."""
    if not path.is_file():
        return False
    try:
        content = read_json(path)
    except (InvalidArgumentError, LimitError):
        with path.open("rb") as file:
            start = file.read(4096)
        return bool(re.search(rb"instruction|evaluator", start)) or not start.strip()
    keys = content.keys() if isinstance(content, dict) else ()
    return "evaluator" in keys or ("id" in keys and ("instruction" in keys or "config" in keys))


def _in_file(path: Path) -> Iterator[Path]:
    try:
        content = read_json(path)
    except (InvalidArgumentError, LimitError):
        content = None  # Loading it says what is wrong.
    if not (isinstance(content, dict) and content and all(map(_is_id_list, content.values()))):
        yield path
        return
    for domain, ids in content.items():
        for task_id in ids:
            yield _listed(path, domain, task_id)


def _is_id_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _listed(listing: Path, domain: str, task_id: str) -> Path:
    places = [
        folder / domain / name
        for folder in (listing.parent / "examples", listing.parent)
        for name in (f"{task_id}.json", f"{task_id}/{task_id}.json")
    ]
    if found := next((place for place in places if os.path.isfile(place)), None):  # noqa: PTH113 (never raises)
        return found
    raise NotFoundError(f"{listing} lists the task {task_id}, but there is no {places[0]}.")
