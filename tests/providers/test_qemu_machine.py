"""Saving and restoring in a real QEMU whose disk is blank, so that no image is built and no system boots."""

import os

import psutil
import pytest

from osw import errors
from osw.local.pools import PoolConfig
from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.qemu.machine import PoolResources, QemuMachine
from osw_host.providers.qemu.store import DISK, MEMORY, open_store
from osw_host.providers.shared.programs import run_tool

pytestmark = pytest.mark.vm


@pytest.fixture
def machine(tmp_path):
    """It is running, and has the snapshots `first` and `second`."""
    image, seed, work = tmp_path / "blank.qcow2", tmp_path / "seed", tmp_path / "work"
    run_tool("qemu-img", "create", "-q", "-f", "qcow2", image, "1M")
    seed.write_bytes(bytes(512))
    work.mkdir()
    config = PoolConfig("qemu", str(image), memory_mb=32)
    machine = QemuMachine(PoolResources(config, open_store(tmp_path / "snapshots"), work, seed, "key"))
    try:
        machine.boot(Hardware.for_image(image, config))
        for name in ("first", "second"):
            machine.save(name, [], None)
        yield machine
    finally:
        machine.stop()
    assert not list(work.iterdir())


def qemus():
    return [each for each in psutil.Process().children(recursive=True) if each.name().startswith("qemu-sys")]


def test_a_revert_to_the_last_snapshot_never_holds_two_guests(machine):
    others = len(qemus()) - 1
    running_when_let_go = []
    for name in ("first", "first", "second"):
        machine.restore(name, lambda: running_when_let_go.append(len(qemus()) - others))
        assert machine.alive()
    assert running_when_let_go == [2, 1, 2]


@pytest.mark.parametrize("file", [MEMORY, DISK])
def test_a_snapshot_that_is_cut_short_is_refused_and_the_guest_runs_on(machine, tmp_path, file):
    machine.restore("first")
    before = qemus()
    os.truncate(tmp_path / "snapshots/first" / file, 100)
    with pytest.raises((errors.UnavailableError, errors.PreconditionError)):
        machine.restore("first", lambda: pytest.fail("The running guest was given up."))
    assert machine.alive() and qemus() == before
