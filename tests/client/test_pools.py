"""A pool's name leads to its snapshots, so it stays the same in every release."""

from dataclasses import dataclass

import pytest

from osw.errors import InvalidArgumentError
from osw.local import pools
from osw.local.pools import PoolConfig

# As release 0.1.0 computed them.
RELEASED_NAMES = [
    ({}, "sandbox"),
    ({"provider": "qemu"}, "qemu"),
    ({"screen": (1280, 720)}, "sandbox-1edb08"),
    ({"apps": ("vlc", "gimp")}, "sandbox-97da14"),
    ({"network": "outbound", "allow": ("192.168.1.0/24",)}, "sandbox-b246e8"),
    ({"memory_mb": 512, "disk_mb": 64, "max_processes": 200}, "sandbox-8e2322"),
    ({"provider": "qemu", "memory_mb": 2048}, "qemu-e7ab7a"),
    ({"provider": "qemu", "path": "/vms/Ubuntu é.qcow2", "headless": False}, "qemu-5cd55a"),
    ({"provider": "vmware", "path": "/vms/Ubuntu.vmx", "headless": False}, "vmware-fd0946"),
]
RELEASED_FILE = """{"format": 1, "provider": "sandbox", "path": "", "screen": [1280, 720], "apps": [],
"network": "none", "allow": [], "memory_mb": 4096, "disk_mb": 4096, "max_processes": 2048,
"headless": true}"""


@dataclass(frozen=True)
class LaterConfig(PoolConfig):
    sound: bool = False


@pytest.mark.parametrize("kind", [PoolConfig, LaterConfig])
@pytest.mark.parametrize(("settings", "name"), RELEASED_NAMES)
def test_released_names_stay_even_when_a_setting_is_added(kind, settings, name):
    assert kind(**settings).name == name


def test_a_new_setting_that_is_not_at_its_default_makes_another_pool():
    names = {LaterConfig(sound=sound, memory_mb=size).name for sound in (False, True) for size in (512, 4096)}
    assert len(names) == 4


def test_a_list_names_the_same_pool_as_a_tuple():
    assert PoolConfig(screen=[1280, 720], allow=[]).name == "sandbox-1edb08"


def test_a_released_pool_file_loads_under_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("OSW_HOME", str(tmp_path))
    (tmp_path / "pools").mkdir()
    (tmp_path / "pools/sandbox-1edb08.json").write_text(RELEASED_FILE)
    assert pools.load("sandbox-1edb08").name == "sandbox-1edb08"


def test_a_provider_that_nothing_registers_is_refused():
    with pytest.raises(InvalidArgumentError, match="There is no provider 'cloud'; use one of"):
        PoolConfig("cloud")


def test_a_provider_that_a_package_registers_is_accepted(tmp_path, monkeypatch):
    (info := tmp_path / "cloud-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: cloud\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[osw.providers]\ncloud = cloud:Provider\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert PoolConfig("cloud").name == "cloud"
