"""A provider from another package is found through its entry point."""

import os

import pytest

from osw import PoolConfig
from osw.errors import PreconditionError
from osw.local.pools import BUILT_IN_PROVIDERS
from osw_host.providers import make_provider, provider_class
from tests.support import ROOT

FAKE = "fake = tests.support.fake_provider:FakeProvider"


@pytest.fixture
def register(tmp_path, monkeypatch):
    """Installs a package that has one entry point, and returns the folder that it is in."""

    def install(entry_point):
        (info := tmp_path / "site" / "outside-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: outside\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[osw.providers]\n{entry_point}\n")
        monkeypatch.syspath_prepend(info.parent)
        return info.parent

    return install


@pytest.mark.parametrize("name", BUILT_IN_PROVIDERS)
def test_the_built_in_providers_are_registered(name):
    assert provider_class(name).__name__.lower() == f"{name}provider"


def test_a_pool_config_makes_the_registered_provider(register, tmp_path):
    register(FAKE)
    assert make_provider(PoolConfig("fake"), tmp_path).image() == "fake"


@pytest.mark.parametrize(
    ("entry_point", "name", "cause"),
    [
        (FAKE, "other", "is not registered"),
        ("fake = no_such_module:Provider", "fake", "cannot be loaded.*no_such_module"),
        ("fake = json:loads", "fake", "no subclass of Provider"),
        ("sandbox = json:loads", "sandbox", "registered as json:loads and osw_host"),
    ],
)
def test_a_wrong_registration_is_named(register, entry_point, name, cause):
    register(entry_point)
    with pytest.raises(PreconditionError, match=cause):
        provider_class(name)


def test_up_and_doctor_use_a_registered_provider(register, own_ctl):
    own_ctl.extra_env = {"PYTHONPATH": os.pathsep.join([str(register(FAKE)), str(ROOT)])}
    own_ctl("up", "--provider", "fake")
    own_ctl("snapshot", "create", "mine")
    assert "mine" in own_ctl("snapshot", "list").stdout
    assert [(each["name"], each["provider"]) for each in own_ctl.json("status")["desktops"]] == [
        ("fake", "fake")
    ]
    own_ctl("down")
    assert "fake machines" in [check["name"] for check in own_ctl.json("doctor")["checks"]]
