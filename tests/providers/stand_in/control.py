"""How tests set the stand-in up, switch its faults, and look at what it did."""

import json
import shlex
import sys

from osw.rpc.tokens import digest
from osw_host.providers.vmware.key_file import KeyFile, save_key_file
from tests.providers.stand_in.machine import Machine, editing, running_machines
from tests.support import ROOT
from tests.support.ctl import Ctl, choose_light_session

VMX = """.encoding = "UTF-8"
config.version = "8"
displayName = "Ubuntu"
memsize = "1024"
uuid.bios = "56 4d 00 00"
ethernet0.connectionType = "nat"
ethernet0.generatedAddress = "00:0c:29:00:00:01"
"""


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "vmrun"
        self._hypervisor = Ctl(folder / "home")
        choose_light_session(folder / "home")
        settings = [f"STAND_IN={folder}", f"OSW_HOME={folder / 'home'}", f"PYTHONPATH={ROOT}"]
        command = shlex.join(["env", *settings, sys.executable, "-m", "tests.providers.stand_in.vmrun"])
        self.program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        self.program.chmod(0o755)
        self.reset()

    def new_machine(self, folder, *, provisioned=True, password="password"):
        """A machine that is off. A provisioned one has the daemon, and the two snapshots of provisioning."""
        folder.mkdir(parents=True)
        vmx = folder / "Ubuntu 22.04.vmx"
        vmx.write_text(VMX)
        with Machine.opened(vmx) as machine:
            machine.state["password"] = password
            if provisioned:
                key_file = KeyFile()
                save_key_file(vmx, key_file)
                machine.state["key_digest"] = digest(key_file.key)
                machine.add_snapshot("osw_base_off", live=False)
                machine.add_snapshot("osw_base", live=True)
        return vmx

    def set_faults(self, **faults):
        """See vmrun.py for their names."""
        with editing(self.folder / "faults.json") as current:
            current.update(faults)

    def reset(self):
        (self.folder / "faults.json").write_text("{}")
        (self.folder / "calls").write_text("")

    def calls(self, command=None):
        """The calls since the last reset, as lists of words from the command on."""
        calls = [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]
        return [call for call in calls if command in (None, call[0])]

    def running(self):
        return running_machines(self.folder)

    def state(self, vmx):
        with Machine.opened(vmx) as machine:
            return machine.state

    def close(self):
        self._hypervisor("down", "--force")
