"""The stand-in's command line. Its faults, all off by default:

errors          {command: [text, ...]}: its next calls print these after `Error: `, and do nothing
error_exit_code what it then exits with, in place of 255
hangs           [words, ...]: calls that hold all these words never end
addresses       what the next calls of getGuestIPAddress print, in place of the truth
needs_wait      getGuestIPAddress denies that Tools runs, unless it has -wait
address_changes a machine gets a new address at every start
unplugged       the machine whose folder's name ends so has an address, at which nothing listens
keeps_stdout    a child of `start` keeps its standard output open
noise           CRLF, warnings on standard error, and a diagnostic before a list
"""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

from tests.providers.stand_in.machine import Machine, Refusal, editing, running_machines

FOLDER = Path(os.environ["STAND_IN"])
ALREADY_RUNNING = "The virtual machine should not be powered on. It is already running."


def guests():
    return import_module("tests.providers.stand_in.guest")  # It takes a while, and most calls need none.


def fault(name):
    with editing(FOLDER / "faults.json") as faults:
        return faults.get(name)


def next_of(*keys):
    with editing(FOLDER / "faults.json") as queue:
        for key in keys:
            queue = queue.get(key, {})
        return queue.pop(0) if queue else None


def record(words):
    with (FOLDER / "calls").open("a") as calls:
        calls.write(json.dumps(words) + "\n")


class Commands:
    def __init__(self, machine, flags):
        self.machine, self.state, self.flags = machine, machine.state, flags

    def start(self, _mode):
        state = self.state
        if state["power"] == "running":
            raise Refusal(ALREADY_RUNNING)
        if not state.get("in_memory"):
            own_key = re.search(r'guestinfo.osw.keydigest = "(\w+)"', self.machine.vmx.read_text("latin-1"))
            guests().boot(state, state["key_digest"] and (own_key[1] if own_key else state["key_digest"]))
        if "address" not in state or fault("address_changes"):
            state["address"] = "127.{}.{}.{}".format(*random.sample(range(2, 250), 3))
        if not self.machine.vmx.parent.name.endswith(fault("unplugged") or "/"):
            guests().plug_in(state, keep_stdout=fault("keeps_stdout"))
        state["in_memory"] = True
        self._become("running")

    def stop(self, mode):
        self.machine.require_running()
        if mode == "soft":
            guests().save_disk(self.state)
        self._forget_memory("off")

    def suspend(self, _mode):
        self.machine.require_running()
        guests().unplug(self.state)
        self._become("suspended")

    def snapshot(self, name):
        if any(each["name"] == name for each in self.state["snapshots"]):
            raise Refusal("A snapshot with the name already exists")
        if self.state.get("in_memory"):
            guests().save_disk(self.state)
        self.machine.add_snapshot(name, live=self.state["power"] != "off")

    def reverttosnapshot(self, name):
        snapshot = self.machine.find(name)
        self._forget_memory("suspended" if snapshot["live"] else "off")
        self.state.update(disk=snapshot["disk"], key_digest=snapshot["key_digest"])
        self.machine.make_current(snapshot["uid"])

    def deletesnapshot(self, name):
        self.machine.remove_snapshot(self.machine.find(name))

    def clone(self, destination, kind, snapshot, _name):
        name = snapshot.removeprefix("-snapshot=")
        source = self.machine.find(name, f"Invalid snapshot name '{name}'")
        if kind != "linked" or source["live"]:
            raise Refusal(ALREADY_RUNNING)
        shutil.copy(self.machine.vmx, destination)
        with Machine.opened(Path(destination)) as clone:
            clone.state.update(disk=source["disk"], key_digest=source["key_digest"])

    def deletevm(self):
        if self.state["power"] == "running":
            raise Refusal(ALREADY_RUNNING)
        self.machine.vmx.unlink()

    def getguestipaddress(self, *options):
        self.machine.require_running()
        if fault("needs_wait") and "-wait" not in options:
            raise Refusal(f"The VMware Tools are not running in the virtual machine: {self.machine.vmx}")
        return [next_of("addresses") or self.state["address"]]

    def copyfilefromhosttoguest(self, source, destination):
        self._log_in().upload(Path(source), destination)

    def copyfilefromguesttohost(self, source, destination):
        copied = self._log_in().run(["cat", source])
        if copied.code:
            raise Refusal("A file was not found")
        Path(destination).write_bytes(copied.stdout)

    def runprograminguest(self, *argv):
        if code := self._log_in().run(argv).code:
            raise Refusal(f"Guest program exited with non-zero exit code: {code}")

    def _log_in(self):
        self.machine.require_running()
        if (self.flags.get("-gu"), self.flags.get("-gp")) != ("user", self.state["password"]):
            raise Refusal("Invalid user name or password for the guest OS")
        return guests().desktop_of(self.state)

    def _forget_memory(self, power):
        if self.state.pop("in_memory", False):
            guests().unplug(self.state)
            guests().power_off(self.state)
        self._become(power)

    def _become(self, power):
        self.state["power"] = power
        with editing(FOLDER / "started.json") as started:
            started[str(self.machine.vmx)] = True


def hang_if(name, words):
    if any(set(sign.split()) <= set(words) for sign in fault(name) or ()):
        signal.alarm(120)
        signal.pause()


def run(flags, words):
    command = words[0]
    if text := next_of("errors", command):
        raise Refusal(text)
    if command == "list":
        running = running_machines(FOLDER)
        return [f"Total running VMs: {len(running)}", *running]
    if not hasattr(Commands, command.lower()):
        raise Refusal(f"Unrecognized command: {command}")
    with (FOLDER / f"{words[1].replace('/', '_')[-200:]}.lck").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            record(["OVERLAP", *words])
            raise Refusal("The file is already in use") from None
        hang_if("hangs", words)
        with Machine.opened(Path(words[1])) as machine:
            lines = getattr(Commands(machine, flags), command.lower())(*words[2:])
    return lines or []


def main():
    words, flags = sys.argv[1:], {}
    while words[0] in ("-T", "-vp", "-gu", "-gp"):
        flags[words[0]], words = words[1], words[2:]
    record(words)
    try:
        lines, code = run(flags, words), 0
    except Refusal as refusal:
        lines, code = [f"Error: {refusal}"], fault("error_exit_code")
    if fault("noise"):
        print("[AppLoader] Use shipped Linux kernel AIO access library.", file=sys.stderr)
        lines = [f"{line}\r" for line in (["LOG: no such host option"] if words == ["list"] else []) + lines]
    print(*lines, sep="\n", end="\n" if lines else "")
    sys.exit(255 if code is None else code)


if __name__ == "__main__":
    main()
