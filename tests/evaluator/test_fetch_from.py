"""`osw-ctl task fetch --from`: the download cache, filled from a local copy of OSWorld's data set."""

import json
import unicodedata
from types import SimpleNamespace

import pytest

import osw
from osw.errors import InvalidArgumentError, NotFoundError
from osw.rpc.blobs import sha256_of
from osw.tasks.data_set import NAME, LocalCopy
from osw.v1.task_service_pb2 import CheckTaskRequest
from osw.v1.task_service_pb2_grpc import TaskServiceStub
from tests.support.tasks import make_task, save, step
from tests.support.web import web_server

BASE = f"/datasets/xlangai/{NAME}/resolve/main"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def cached(client, task_file):
    request = CheckTaskRequest(json=osw.load_task(task_file).json)
    return dict(client.channel.stub(TaskServiceStub).CheckTask(request).cached_sha256)


@pytest.fixture
def data(ctl, tmp_path):
    """A copy, and a way to fetch from it. The URLs lead to a server that must never be asked."""
    with web_server() as site:
        base = f"{site.url}{BASE}/os/{tmp_path.name}"
        task = tmp_path / "task.json"

        def fetch(names, *options):
            files = [{"url": f"{base}/{name}", "path": f"file{i}"} for i, name in enumerate(names)]
            save(task, make_task(step("download", files=files)))
            return ctl("task", "fetch", task, "--from", tmp_path / "copy", *options, check=False)

        yield SimpleNamespace(folder=tmp_path / "copy/os" / tmp_path.name, base=base, task=task, fetch=fetch)
        assert not site.hits


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("a%20%23%201.txt", "os/1/a # 1.txt"),
        ("a%20b.txt", "os/1/a%20b.txt"),
        ("a b+c.txt?download=true", "os/1/a b+c.txt"),
        ("caf%C3%A9.txt", unicodedata.normalize("NFD", "os/1/café.txt")),
        ("a.txt", "files/os/1/a.txt"),
        ("a.txt", f"{NAME}/os/1/a.txt"),
    ],
)
def test_a_url_names_its_file_however_the_copy_was_saved(tmp_path, written, stored):
    file = save(tmp_path / stored, "text")
    assert LocalCopy(tmp_path).file_of(f"https://huggingface.co{BASE}/os/1/{written}").samefile(file)


def test_a_url_cannot_name_a_file_outside_the_copy(tmp_path):
    save(tmp_path / "private.txt", "text")
    (tmp_path / "copy").mkdir()
    with pytest.raises(InvalidArgumentError):
        LocalCopy(tmp_path / "copy").file_of(f"https://huggingface.co{BASE}/%2E%2E/private.txt")


def test_a_file_of_another_data_set_is_not_taken_from_the_copy(tmp_path):
    save(tmp_path / "a.txt", "text")
    with pytest.raises(NotFoundError, match="not in OSWorld's data set"):
        LocalCopy(tmp_path).file_of("https://huggingface.co/datasets/other/set/resolve/main/a.txt")


def test_a_copy_that_is_not_there_is_refused(data):
    done = data.fetch(["a.txt"])
    assert done.returncode and "There is no folder" in done.stderr


def test_what_is_missing_or_unfit_is_reported_and_the_rest_is_cached(client, data):
    contents = {"good.txt": "text", "pointer.png": POINTER, "short.xlsx": "PK", "page.pdf": "<html>Sign in"}
    for name, text in contents.items():
        save(data.folder / name, text)
    done = data.fetch([*contents, "absent.txt"])
    *lines, summary = done.stdout.splitlines()
    assert (done.returncode, summary) == (1, "1 copied, 0 cached, 2 missing, 2 failed")
    for line, cause in zip(lines, ("git lfs pull", "cut short", "a web page", "absent.txt"), strict=True):
        assert cause in line
    assert cached(client, data.task) == {f"{data.base}/good.txt": sha256_of(b"text")}


def test_a_cached_file_is_replaced_only_on_request(client, data):
    file = save(data.folder / "gold.txt", "old")
    data.fetch([file.name])
    file.write_text("new")
    assert "--refresh" in data.fetch([file.name]).stdout
    assert [*cached(client, data.task).values()] == [sha256_of(b"old")]
    assert data.fetch([file.name], "--refresh").returncode == 0
    assert [*cached(client, data.task).values()] == [sha256_of(b"new")]


def test_every_real_task_gets_its_own_files(client, real_files, real_tasks):
    listed = json.loads((real_files / "urls.json").read_bytes())
    found = {url: sha256 for task in real_tasks.values() for url, sha256 in cached(client, task).items()}
    assert found == {url: sha256_of(real_files / entry["file"]) for url, entry in listed.items()}
