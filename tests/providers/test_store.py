"""The snapshots on disk of the sandbox and of QEMU, as release 0.1.0 wrote them. No machine is booted."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from osw import errors
from osw.local.pools import INIT_STATE, PoolConfig
from osw_host.providers import make_provider
from osw_host.providers.base import Provider
from osw_host.providers.qemu.store import open_store
from osw_host.providers.sandbox.snapshots import SandboxStore
from osw_host.providers.shared.snapshots import SnapshotStore

COMMON = {"format": 1, "parent": INIT_STATE, "create_time": 1700000000.5, "launch": ["google-chrome"]}
HARDWARE = {
    "image": "/vms/disk.qcow2",
    "fingerprint": "0123456789ab",
    "board": "pc-q35-7.2",
    "kvm": False,
    "cpus": 2,
    "memory_mb": 4096,
    "width": 1920,
    "height": 1080,
    "firmware": "",
}
KINDS = {
    "sandbox": (SandboxStore, COMMON | {"name": "good"}, ["files.tar"]),
    "qemu": (open_store, COMMON | {"hardware": HARDWARE, "code": "abc"}, ["disk.qcow2", "memory"]),
}


@dataclass
class Stored:
    provider: Provider
    store: SnapshotStore
    fields: dict
    good: Path

    def copy(self, name):
        return shutil.copytree(self.good, self.good.with_name(name))

    def problems(self):
        return {each.name: each.problem for each in self.provider.snapshots() if each.problem}


@pytest.fixture(params=KINDS)
def stored(request, tmp_path):
    """A pool with one snapshot, `good`."""
    opener, fields, files = KINDS[request.param]
    good = tmp_path / "snapshots" / request.param / "good"
    good.mkdir(parents=True)
    (good / "snapshot.json").write_text(json.dumps(fields))
    for file in files:
        (good / file).write_text("data")
    return Stored(make_provider(PoolConfig(request.param), tmp_path), opener(good.parent), fields, good)


def test_a_released_snapshot_is_listed_whole(stored):
    base, good = stored.provider.snapshots()
    assert (base.name, base.base, good.name, good.problem) == (INIT_STATE, True, "good", "")
    assert (good.parent, good.create_time, good.launch) == (INIT_STATE, 1700000000.5, ["google-chrome"])


def test_a_record_of_the_release_is_written_again_with_all_that_it_had(stored):
    with stored.store.adding("new", stored.store.get("good")):
        pass
    newer = {"format": 2, "has_system": False} if isinstance(stored.store, SandboxStore) else {}
    assert json.loads((stored.good.with_name("new") / "snapshot.json").read_text()) == stored.fields | newer


@pytest.mark.parametrize(
    "damage",
    [
        *(b"", b'{"form', b"[]", b"null", b"\xff\x00", b'{"format": 1}', b'{"format": 99}'),
        pytest.param(b"[" * 100_000, id="nested"),
        *({"parent": 5}, {"parent": "\ud800"}, {"launch": "vlc"}, {"launch": [1]}, {"launch": None}),
        *({"create_time": "noon"}, {"create_time": float("nan")}, {"create_time": 1e30}),
    ],
    ids=str,
)
def test_a_damaged_record_is_reported_and_can_be_deleted_and_the_rest_works(stored, damage):
    content = damage if isinstance(damage, bytes) else json.dumps(stored.fields | damage).encode()
    (stored.copy("bad") / "snapshot.json").write_bytes(content)
    assert list(stored.problems()) == ["bad"]
    with pytest.raises(errors.PreconditionError) as refusal:
        stored.provider.machine("main", main=True).restore("bad", before_discard=pytest.fail)
    assert str(refusal.value) == stored.problems()["bad"]
    stored.provider.delete_snapshot("bad")
    assert [each.name for each in stored.provider.snapshots()] == [INIT_STATE, "good"]


def test_a_snapshot_that_lacks_any_of_its_files_is_reported(stored):
    for file in stored.good.iterdir():
        (stored.copy(f"no-{file.name}") / file.name).unlink()
        assert file.name in stored.problems()[f"no-{file.name}"]


@pytest.mark.parametrize("stored", ["qemu"], indirect=True)
@pytest.mark.parametrize("hardware", [None, {}, HARDWARE | {"image": 5}])
def test_damaged_hardware_is_reported(stored, hardware):
    (stored.good / "snapshot.json").write_text(json.dumps(stored.fields | {"hardware": hardware}))
    assert "is damaged" in stored.problems()["good"]


def test_a_save_that_fails_leaves_nothing(stored):
    before = set(stored.store.folder.iterdir())
    with pytest.raises(errors.LimitError), stored.store.adding("new", stored.store.get("good")) as folder:
        (folder / "part").write_text("data")
        Path("/dev/full").write_text("more")
    assert set(stored.store.folder.iterdir()) == before


def test_only_a_dead_controllers_unfinished_snapshots_are_cleared_away(stored):
    leftover = stored.copy(".1234-0123456789abcdef.osw-partial")
    with stored.store.adding("new", stored.store.get("good")) as folder:
        assert [each.name for each in stored.provider.snapshots()] == [INIT_STATE, "good"]
        stored.store.remove_leftovers()
        assert folder.exists() and not leftover.exists()
