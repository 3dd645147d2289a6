"""The key file of a provisioned machine, which holds its daemon's key and its user's password.

It is kept beside the .vmx, so that it moves with the machine and serves every OSW_HOME.
"""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from osw._core.atomic import write_atomically
from osw._core.stored import read_stored
from osw.errors import PreconditionError
from osw.rpc.tokens import new_token

FORMAT = 1


@dataclass(frozen=True)
class KeyFile:
    key: str = field(default_factory=new_token, repr=False)
    password: str = field(default="password", repr=False)
    create_time: float = field(default_factory=time.time)
    """No snapshot from before this can hold a daemon that knows the key."""


def _path(vmx: Path) -> Path:
    return vmx.with_suffix(".osw")


def load_key_file(vmx: Path) -> KeyFile | None:
    return read_stored(_path(vmx), FORMAT, KeyFile, "delete it and provision the machine again")


def require_key_file(vmx: Path) -> KeyFile:
    if key_file := load_key_file(vmx):
        return key_file
    raise PreconditionError(f'{vmx.name} has no osw daemon yet; run `osw-ctl provision --vmx "{vmx}"`.')


def save_key_file(vmx: Path, key_file: KeyFile) -> None:
    write_atomically(_path(vmx), json.dumps({"format": FORMAT, **asdict(key_file)}), 0o600)
