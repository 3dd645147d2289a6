"""Reading .vmx and .vmsd files as VMware and its users' editors save them."""

import codecs
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw.errors import InvalidArgumentError, OswError
from osw_host.providers.vmware.bases import base_name, next_base_name
from osw_host.providers.vmware.files import SavedState, change_settings, read_settings, read_snapshots

VMSD = """.encoding = "UTF-8"
snapshot.lastUID = "7"
snapshot.current = "5"
snapshot1.uid = "5"
snapshot1.parent = "2"
snapshot1.displayName = "café |22au lait|22 = 1"
snapshot1.type = "1"
snapshot0.uid = "2"
snapshot0.displayName = "init_state"
snapshot0.createTimeHigh = "400000"
snapshot0.createTimeLow = "-1"
snapshot2.uid = "7"
snapshot2.parent = "2"
snapshot2.displayName = "init_state"
snapshot3.uid = "6"
snapshot3.displayName = "deleted, and left behind"
snapshot.numSnapshots = "3"
"""
TREE = [
    SavedState("2", "init_state", "", False, False, (400_001 * 2**32 - 1) / 1e6),
    SavedState("5", 'café "au lait" = 1', "init_state", True, True, 0),
    SavedState("7", "init_state/init_state", "init_state", False, False, 0),
]


def snapshots_in(folder, data):
    (folder / "vm.vmsd").write_bytes(data)
    return read_snapshots(folder / "vm.vmx")


@pytest.mark.parametrize(
    "data",
    [
        VMSD.encode(),
        VMSD.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + VMSD.encode(),
        VMSD.replace("UTF-8", "windows-1252").encode("cp1252"),
        VMSD.replace("UTF-8", "GBK").encode("gbk"),
        VMSD.replace("é", "|C3|A9").encode(),
        VMSD.replace("snapshot", "SNAPSHOT").replace("displayName", "displayname").encode(),
        ("#!/usr/bin/vmware\n\n" + VMSD.replace(' = "', '="').replace("\n", " # note\n")).encode(),
    ],
    ids=["plain", "crlf", "bom", "windows-1252", "gbk", "escaped", "key-case", "comments"],
)
def test_every_way_of_saving_gives_the_same_tree(tmp_path, data):
    assert snapshots_in(tmp_path, data) == TREE


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VMSD.encode("utf-16"), "save it as UTF-8"),
        (VMSD.encode("cp1252"), "cannot be read as UTF-8"),
        (VMSD.replace("UTF-8", "no-such").encode(), "cannot be read as no-such"),
        (VMSD.replace('snapshot2.parent = "2"', 'snapshot2.parent = "7"').encode(), "damaged"),
        (VMSD.replace('numSnapshots = "3"', 'numSnapshots = "99999999999"').encode(), "damaged"),
    ],
    ids=["utf-16", "wrong-encoding", "unknown-encoding", "own-parent", "wrong-count"],
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, data, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        snapshots_in(tmp_path, data)


@given(st.permutations(VMSD.splitlines()), st.integers(0, 20), st.binary(max_size=30))
def test_any_damage_gives_a_tree_or_a_clear_error(tmp_path_factory, lines, kept, noise):
    with suppress(OswError):
        tree = snapshots_in(tmp_path_factory.getbasetemp(), "\n".join(lines[:kept]).encode() + noise)
        for index, state in enumerate(tree):
            assert state.parent in ["", *(earlier.name for earlier in tree[:index])]


def test_changing_settings_keeps_the_other_lines_bytes(tmp_path):
    vmx = tmp_path / "vm.vmx"
    vmx.write_bytes(
        '.encoding = "GBK"\r\ndisplayName = "桌面"\r\nUUID.Bios = "1"\r\nuuid.ACTION = "keep"'.encode("gbk")
    )
    change_settings(vmx, {"uuid.bios": None, "uuid.action": "create"})
    assert read_settings(vmx) == {".encoding": "GBK", "displayname": "桌面", "uuid.action": "create"}


@pytest.mark.parametrize(
    ("names", "base", "following"),
    [
        (["init_state"], "init_state", "osw_base"),
        (["osw_base_off"], "init_state", "osw_base_2"),
        (["osw_base_10", "osw_base", "osw_base_9", "init_state"], "osw_base_10", "osw_base_11"),
    ],
)
def test_the_latest_provisioning_gives_the_base(names, base, following):
    states = [SavedState("1", name, "", True, False, 0) for name in names]
    assert (base_name(states), next_base_name(states)) == (base, following)
