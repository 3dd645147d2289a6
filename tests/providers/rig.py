"""Services in a home of their own, whose default pool is the one under test."""

import os
from unittest import mock

import osw
from osw.local import host_controller, pools
from tests.support.ctl import Ctl
from tests.support.processes import host_process


class Rig:
    def __init__(self, home, config, **environment):
        self.config = config
        self.ctl = Ctl(home, **environment)
        self._client = None
        with self.entered():
            pools.register(config, default=True)

    def entered(self):
        """Makes it this process's home too."""
        return mock.patch.dict(os.environ, self.ctl.env)

    @property
    def client(self):
        if self._client is None:
            with self.entered():
                self._client = osw.connect()
        return self._client

    def controller(self):
        self.client.status()
        return host_process(self.ctl)

    def qemus(self):
        return [
            each for each in self.controller().children(recursive=True) if each.name().startswith("qemu-sys")
        ]

    def kill_controller(self):
        self.controller().kill()
        with self.entered():
            host_controller.wait_for_exit()
        self._disconnect()

    def down(self):
        self._disconnect()
        self.ctl("down", "--force")

    def _disconnect(self):
        if self._client:
            self._client.close()
        self._client = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()
