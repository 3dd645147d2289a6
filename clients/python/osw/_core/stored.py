"""Reading the JSON files that osw keeps, each of which carries the number of its format."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from osw.errors import InvalidArgumentError, PreconditionError

T = TypeVar("T")


def read_stored(path: Path, newest: int, build: Callable[..., T], remedy: str) -> T | None:
    """Return `build` called with the file's fields, or None if there is no file.

    Raises PreconditionError if its format is above `newest`, or with `remedy` if it is damaged.
    """
    try:
        fields = {**json.loads(path.read_bytes())}
        if fields.pop("format") > newest:
            raise PreconditionError(f"A newer osw wrote {path}; upgrade this one.")
        return build(**fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (PermissionError, IsADirectoryError) as error:
        raise PreconditionError(f"{path} cannot be read ({error.strerror}); {remedy}.") from None
    except (ValueError, TypeError, KeyError, RecursionError, InvalidArgumentError) as error:
        raise PreconditionError(f"{path} is damaged or is not osw's ({error}); {remedy}.") from None
