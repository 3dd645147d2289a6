"""What the stand-in knows of one machine: its power state and its tree of snapshots."""

import fcntl
import json
import secrets
import time
from contextlib import contextmanager
from pathlib import Path


class Refusal(Exception):
    """What vmrun prints after `Error: `."""


def read(path):
    return json.loads(path.read_text()) if path.exists() else {}


@contextmanager
def editing(path):
    """A JSON object in a file, locked for the block. The file stays whole if a cancelled call is killed."""
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        value = read(path)
        try:
            yield value
        finally:
            draft = path.with_name(f"{path.name}.draft")
            draft.write_text(json.dumps(value))
            draft.replace(path)


def running_machines(folder):
    """Those of the machines ever started that their own state shows as running."""
    started = map(Path, read(folder / "started.json"))
    return sorted(vmx for vmx in started if read(vmx.with_suffix(".stand-in")).get("power") == "running")


class Machine:
    """`disk` names a snapshot in the hypervisor; `key_digest` is that of the daemon on the disk, if any."""

    def __init__(self, vmx, state):
        self.vmx, self.state = vmx, state
        fresh = {"power": "off", "disk": "", "key_digest": "", "snapshots": [], "current": 0, "last_uid": 0}
        state.update({"desktop": f"vm-{secrets.token_hex(4)}", "password": "password", **fresh, **state})

    @classmethod
    @contextmanager
    def opened(cls, vmx):
        if not vmx.is_file():
            raise Refusal(f"Cannot open VM: {vmx}, The virtual machine cannot be found")
        with editing(vmx.with_suffix(".stand-in")) as state:
            yield cls(vmx, state)

    def require_running(self):
        if self.state["power"] != "running":
            raise Refusal(f"The virtual machine is not powered on: {self.vmx}")

    def find(self, name, missing="The snapshot does not exist"):
        found = [each for each in self.state["snapshots"] if name in (each["name"], self._path(each))]
        if len(found) != 1:
            raise Refusal("The name does not uniquely identify one snapshot" if found else missing)
        return found[0]

    def add_snapshot(self, name, *, live, create_time=None):
        state = self.state
        state["last_uid"] += 1
        state["snapshots"].append(
            {"uid": state["last_uid"], "name": name, "parent": state["current"], "live": live}
            | {"disk": state["disk"], "key_digest": state["key_digest"], "time": create_time or time.time()}
        )
        self.make_current(state["last_uid"])

    def remove_snapshot(self, snapshot):
        self.state["snapshots"].remove(snapshot)
        for child in self.state["snapshots"]:
            if child["parent"] == snapshot["uid"]:
                child["parent"] = snapshot["parent"]
        current = self.state["current"]
        self.make_current(snapshot["parent"] if current == snapshot["uid"] else current)

    def make_current(self, uid):
        self.state["current"] = uid
        lines = {".encoding": "UTF-8", "snapshot.lastUID": self.state["last_uid"], "snapshot.current": uid}
        for index, each in enumerate(self.state["snapshots"]):
            high, low = divmod(int(each["time"] * 1e6), 2**32)
            fields = {"uid": each["uid"], "displayName": each["name"].replace("|", "|7C").replace('"', "|22")}
            fields |= {"createTimeHigh": high, "createTimeLow": low - 2**32 * (low >= 2**31)}
            fields |= {"parent": each["parent"]} if each["parent"] else {}
            fields |= {"type": 1} if each["live"] else {}
            lines |= {f"snapshot{index}.{key}": value for key, value in fields.items()}
        lines["snapshot.numSnapshots"] = len(self.state["snapshots"])
        draft = self.vmx.with_suffix(".vmsd~")
        draft.write_text("".join(f'{key} = "{value}"\n' for key, value in lines.items()), encoding="utf-8")
        draft.replace(self.vmx.with_suffix(".vmsd"))

    def _path(self, snapshot):
        parent = next((each for each in self.state["snapshots"] if each["uid"] == snapshot["parent"]), None)
        return f"{self._path(parent)}/{snapshot['name']}" if parent else snapshot["name"]
