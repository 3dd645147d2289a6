"""Running `osw-ctl` as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from osw.local import pools

OSW_CTL = str(Path(sys.executable).with_name("osw-ctl"))
# Tests that run in the background would pass on that they ignore Ctrl-C.
DEFAULT_SIGNALS = ["env", "--default-signal=INT"]
LIGHT = pools.PoolConfig(session="light")


def choose_light_session(home):
    """Do what `osw-ctl up --session light` does to a home. GNOME would make every test seconds longer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OSW_HOME", str(home))
        pools.register(LIGHT, default=True)


class Ctl:
    def __init__(self, home, **env):
        self.home = home
        self.extra_env = env

    @property
    def env(self):
        return {**os.environ, "OSW_HOME": str(self.home), **self.extra_env}

    def __call__(self, *args, check=True, **kwargs):
        done = subprocess.run(
            [OSW_CTL, *map(str, args)], env=self.env, capture_output=True, text=True, check=False, **kwargs
        )
        assert not check or done.returncode == 0, f"osw-ctl {args}: {done.stdout}{done.stderr}"
        return done

    def json(self, *args, **kwargs):
        return json.loads(self(*args, "--json", **kwargs).stdout)

    def start(self, *args, **kwargs):
        return subprocess.Popen(
            [*DEFAULT_SIGNALS, OSW_CTL, *map(str, args)], env=self.env, text=True, **kwargs
        )
