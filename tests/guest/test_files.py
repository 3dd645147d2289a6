"""Files into and out of the desktop."""

import random
import tracemalloc

import pytest

from osw.errors import InvalidArgumentError, NotFoundError, OswError, PermissionDeniedError, PreconditionError
from osw.rpc.blobs import sha256_of
from osw.scope import wait_for
from osw.v1.file_pb2 import ReadFileRequest, WriteFileRequest
from osw.v1.file_pb2_grpc import FileServiceStub
from tests.support.waiting import PATIENCE


def names(desktop, folder):
    return [entry.name for entry in desktop.stat(folder).entries]


def daemon_peak_bytes(desktop):
    status = desktop.run(["sh", "-c", "grep VmHWM /proc/$PPID/status"]).text
    return int(status.split()[1]) * 1024


def test_a_gigabyte_goes_each_way_in_constant_memory(desktop, tmp_path):
    source, copy, seeded = tmp_path / "source", tmp_path / "copy", random.Random(1)
    with source.open("wb") as file:
        for offset in range(0, 2**30, 2**19):  # Sparse, with a mark in every piece.
            file.seek(offset)
            file.write(seeded.randbytes(16))
        file.truncate(2**30)
    before = daemon_peak_bytes(desktop)
    tracemalloc.start()
    try:
        desktop.upload(source, "big")
        desktop.download("big", copy)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
        assert daemon_peak_bytes(desktop) - before < 200 * 2**20
        assert sha256_of(copy) == sha256_of(source)
    finally:
        tracemalloc.stop()
        source.unlink()
        copy.unlink(missing_ok=True)


@pytest.mark.parametrize("fault", ["breaks", "ends early", "runs over"])
def test_an_upload_that_goes_wrong_leaves_the_old_file(shared_desktop, fault):
    def pieces():
        yield WriteFileRequest(path="kept/file", size=10, data=b"half!")
        if fault == "breaks":
            wait_for(lambda: len(names(shared_desktop, "kept")) == 2, PATIENCE)
            raise OSError("the disk was pulled out")
        if fault == "runs over":
            yield WriteFileRequest(data=b"more than was promised")

    shared_desktop.write("kept/file", "old")
    with pytest.raises(OswError):
        shared_desktop.channel.stub(FileServiceStub).WriteFile(pieces())
    assert wait_for(lambda: names(shared_desktop, "kept") == ["file"], PATIENCE)
    assert shared_desktop.read("kept/file") == b"old"


def test_a_download_that_is_broken_off_leaves_no_file(shared_desktop, tmp_path):
    shared_desktop.run(["truncate", "--size=50M", "/tmp/fifty"])
    with pytest.raises(OswError):
        shared_desktop.download("/tmp/fifty", tmp_path / "copy", max_bytes=2**21)
    assert list(tmp_path.iterdir()) == []


def test_a_reader_that_leaves_frees_the_file(shared_desktop):
    shared_desktop.run(["truncate", "--size=500M", "/tmp/left"])
    pieces = shared_desktop.channel.stub(FileServiceStub).ReadFile(ReadFileRequest(path="/tmp/left"))
    next(pieces)
    pieces.close()
    assert wait_for(
        lambda: "/tmp/left" not in shared_desktop.run(["sh", "-c", "ls -l /proc/$PPID/fd"]).text, PATIENCE
    )


def test_paths_start_from_home_and_folders_are_made(shared_desktop):
    shared_desktop.write("~/new földer/~a b.txt", "")
    shared_desktop.write("new földer/run", "#!/bin/sh\necho ran", executable=True)
    assert names(shared_desktop, "/home/user/new földer") == ["run", "~a b.txt"]
    assert shared_desktop.run(["/home/user/new földer/run"]).text == "ran\n"


def test_writing_follows_a_link_and_keeps_the_mode(shared_desktop):
    shared_desktop.run(["sh", "-c", "echo old > secret; chmod 600 secret; ln -s secret link"])
    shared_desktop.write("link", "new")
    assert shared_desktop.run(["sh", "-c", "stat -c %a secret; cat secret"]).text == "600\nnew"


def test_a_folder_with_odd_entries_is_listed(shared_desktop):
    shared_desktop.run(["sh", "-c", r"mkdir odd; ln -s nowhere odd/broken; touch odd/$(printf 'x\377')"])
    assert names(shared_desktop, "odd") == ["broken", "x\ufffd"]


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("missing", NotFoundError),
        ("/etc/passwd/below", NotFoundError),
        ("/tmp", PreconditionError),
        ("/dev/zero", PreconditionError),
        ("/tmp/pipe", PreconditionError),
        ("", InvalidArgumentError),
    ],
)
def test_what_is_not_a_file_is_refused_by_name(shared_desktop, path, error):
    shared_desktop.run(["mkfifo", "/tmp/pipe"])
    with pytest.raises(error, match=path or "not a path"):
        shared_desktop.read(path)


@pytest.mark.parametrize(
    ("path", "error"),
    [("/proc/version", OswError), ("/tmp", PreconditionError), ("locked/file", PermissionDeniedError)],
)
def test_a_place_that_cannot_be_written_is_named(shared_desktop, path, error):
    shared_desktop.run(["mkdir", "-m", "500", "locked"])
    with pytest.raises(error, match=path):
        shared_desktop.write(path, "x")
