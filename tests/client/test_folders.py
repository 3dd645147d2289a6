"""Packing and unpacking folders, with no desktop."""

import os
import tempfile
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw.errors import InvalidArgumentError, LimitError, OswError
from osw.folders.packing import pack, walk
from osw.folders.unpacking import Unpacker
from osw.rpc import CHUNK_BYTES
from osw.v1.file_pb2 import FolderPiece

FILE, FOLDER, LINK = FolderPiece.KIND_FILE, FolderPiece.KIND_FOLDER, FolderPiece.KIND_LINK


def unpack(folder, pieces, max_bytes=2**30):
    return Unpacker(folder, trusted=False, max_bytes=max_bytes).unpack(pieces)


def carry(source, destination, follow_folders=True):
    return unpack(destination, chain.from_iterable(pack(walk(source, follow_folders=follow_folders))))


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 1])
def test_a_file_of_any_size_and_name_arrives_and_replaces_an_earlier_one(tmp_path, size):
    name = os.fsdecode(b"caf\xe9\\ \n.bin")
    (tmp_path / "from").mkdir()
    for _ in range(2):
        data = os.urandom(size)
        (tmp_path / "from" / name).write_bytes(data)
        assert carry(tmp_path / "from", tmp_path / "to").files == [name]
        assert (tmp_path / "to" / name).read_bytes() == data


def test_links_within_the_folder_stay_and_those_that_leave_it_bring_what_they_lead_to(tmp_path):
    source, copy = tmp_path / "from", tmp_path / "to"
    for file in (source / "sub/file", tmp_path / "other/file"):
        file.parent.mkdir(parents=True)
        file.write_text(file.parent.name)
    links = {"near": "sub/file", "sub/whole": source / "sub/file", "broken": "absent", "sub/loop": ".."}
    for name, target in {**links, "far": "../other/file", "far-folder": "../other", "above": ".."}.items():
        (source / name).symlink_to(target)
    (tmp_path / "other/itself").symlink_to(".")
    os.mkfifo(source / "pipe")
    assert sorted(carry(source, copy).left_out) == ["above", "pipe"]
    assert [str((copy / name).readlink()) for name in links] == ["sub/file", "file", "absent", ".."]
    for name in ("far", "far-folder/file"):
        assert ((copy / name).resolve(), (copy / name).read_text()) == (copy / name, "other")


PATHS = st.lists(st.sampled_from(["a", "b", "..", ".", "", "out"]), min_size=1, max_size=3).map("/".join)
NAMES = st.sampled_from(["a", "b", "a/a", "a/b", "b/a"])


@given(st.lists(st.tuples(st.one_of(NAMES, NAMES, PATHS), st.sampled_from([FILE, FOLDER, LINK]), PATHS)))
def test_no_stream_writes_outside_the_folder_or_makes_a_link_that_leaves_it(entries):
    with tempfile.TemporaryDirectory() as scratch:
        folder, outside = Path(scratch, "in").resolve(), Path(scratch, "outside")
        folder.mkdir()
        outside.mkdir()
        (folder / "out").symlink_to(outside)
        for _ in range(2):  # The second time, the links of the first are there.
            pieces = [FolderPiece(path=p.encode(), kind=kind, data=to.encode()) for p, kind, to in entries]
            with suppress(OswError, OSError):
                unpack(folder, pieces)
            entries.reverse()
        assert sorted(each.name for each in Path(scratch).iterdir()) == ["in", "outside"]
        assert not list(outside.iterdir())
        for parent, folders, files in os.walk(folder):
            for path in {Path(parent, name) for name in folders + files} - {folder / "out"}:
                assert Path(os.path.realpath(path)).is_relative_to(folder)


def test_a_link_cannot_climb_out_by_way_of_another(tmp_path):
    pieces = [FolderPiece(path=b"b", kind=LINK, data=b"a/.."), FolderPiece(path=b"a", kind=LINK, data=b".")]
    assert unpack(tmp_path, pieces).left_out == ["b"]


def test_a_stream_that_breaks_off_or_passes_the_limit_leaves_no_part_of_a_file(tmp_path):
    (tmp_path / "old").write_text("kept")
    for name in (b"old", b"new"):
        part = FolderPiece(path=name, kind=FILE, data=b"12345", more=True)
        with pytest.raises(InvalidArgumentError, match="Only a part"):
            unpack(tmp_path, [part])
        with pytest.raises(LimitError, match="limit of 12 bytes"):
            unpack(tmp_path, [part] * 3, max_bytes=12)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old": "kept"}
