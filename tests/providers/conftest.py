"""A host controller of its own for each provider. The QEMU image is booted once, and its snapshot shared."""

import os
import platform

import pytest

from osw.local.pools import PoolConfig
from tests.providers.rig import Rig
from tests.providers.stand_in.control import StandIn


@pytest.fixture(scope="session")
def stand_in_program(tmp_path_factory):
    program = StandIn(tmp_path_factory.mktemp("vmware"))
    yield program
    program.close()


@pytest.fixture
def stand_in(stand_in_program):
    """The stand-in vmrun, with no fault on. No two calls on one machine may overlap."""
    stand_in_program.reset()
    yield stand_in_program
    assert not stand_in_program.calls("OVERLAP")
    stand_in_program.reset()


@pytest.fixture(scope="session")
def qemu_home(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the QEMU image is built on x86-64 only")
    return tmp_path_factory.mktemp("qemu") / "home"


@pytest.fixture(scope="module")
def qemu(qemu_home):
    with Rig(qemu_home, PoolConfig("qemu", session="light")) as rig:
        rig.client.prepare()
        yield rig


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("sandbox"), PoolConfig(session="light")) as rig:
        yield rig


@pytest.fixture(scope="module")
def vmware(tmp_path_factory, request):
    """The provisioned machine that OSW_TEST_VMX names, under the real vmrun; else the stand-in's."""
    folder = tmp_path_factory.mktemp("vmx")
    if vmx := os.environ.get("OSW_TEST_VMX"):
        environment = {}
    else:
        stand_in = request.getfixturevalue("stand_in_program")
        vmx, environment = stand_in.new_machine(folder / "machine"), {"OSW_VMRUN": str(stand_in.program)}
    with Rig(folder / "home", PoolConfig("vmware", str(vmx)), **environment) as rig:
        yield rig
