"""Loading tasks, and finding their local files."""

import hashlib
import json
import pickle
import shutil

import pytest

import osw
from osw.errors import InvalidArgumentError, LimitError, NotFoundError
from osw.rpc import blobs
from tests.support.tasks import make_task, save, step


def copying(source):
    return make_task(step("copyfile_from_host_to_guest", src=source, dest="~/in"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_load_alike(tmp_path, encoding):
    config = {**make_task(), "instruction": "Écris 你好"}
    file = tmp_path / "task.JSON"
    file.write_bytes(json.dumps(config, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding))
    assert [task.config for task in osw.load_tasks([tmp_path])] == [config]


def test_files_folders_and_lists_name_each_task_once(tmp_path):
    one = save(tmp_path / "examples/calc/one.json", make_task(id="one"))
    save(tmp_path / "examples/excel/two/two.json", make_task(id="two"))
    save(tmp_path / "examples/excel/two/settings.json", '// not a task\n{"font": 12}')
    listing = save(tmp_path / "test_all.json", {"excel": ["two"], "calc": ["one"]})
    assert [(t.domain, t.id) for t in osw.load_tasks([listing])] == [("excel", "two"), ("calc", "one")]
    assert [task.id for task in osw.load_tasks([one, tmp_path, listing])] == ["one", "two"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id": "a", "instruction": "cut', "not valid JSON"),
        ("", "not valid JSON"),
        ('{"id": "a", "evaluator": {}, "id": "b"}', "'id' twice"),
        (make_task(id="../up"), "cannot name a folder"),
        (make_task(id=7), "text `id`"),
        (make_task(id="GOOD"), "both have the id"),
    ],
)
def test_a_broken_task_in_a_folder_is_an_error_that_names_it(tmp_path, content, cause):
    save(tmp_path / "good.json", make_task(id="good"))
    save(tmp_path / "other.json", content)
    with pytest.raises(InvalidArgumentError, match=cause) as raised:
        osw.load_tasks([tmp_path])
    assert "other.json" in str(raised.value)


def test_what_is_absent_empty_or_huge_is_refused(tmp_path):
    with pytest.raises(InvalidArgumentError, match="holds no task"):
        osw.load_tasks([tmp_path])
    with pytest.raises(NotFoundError, match="lists the task gone"):
        osw.load_tasks([save(tmp_path / "list.json", {"os": ["gone"]})])
    with pytest.raises(LimitError):
        osw.load_task(save(tmp_path / "huge.json", " " * 5_000_000))


def test_a_solution_is_found_beside_the_task_or_in_a_folder(tmp_path):
    task = osw.load_task(save(tmp_path / "t.json", make_task()))
    assert task.solution() is None
    (tmp_path / "t.solution").write_bytes(b"\xef\xbb\xbf# why\r\n\r\npyautogui.write('#')\r\n")
    assert task.solution() == ["pyautogui.write('#')"]
    assert task.solution(save(tmp_path / "other/t.solution", "pass").parent) == ["pass"]


def test_a_local_file_is_found_beside_the_task_or_under_assets_but_not_in_two_forms(client, tmp_path):
    under_assets = save(tmp_path / "assets/data/in.txt", "same")
    task = osw.load_task(save(tmp_path / "tasks/t.json", copying("data/in.txt")), tmp_path / "assets")
    digest = task.digest(client)
    assert [(f.path, f.sha256) for f in task.bundle(client).files] == [
        ("data/in.txt", blobs.sha256_of(b"same"))
    ]
    beside = save(tmp_path / "tasks/data/in.txt", "same")
    assert task.digest(client) == digest
    beside.write_text("else")
    with pytest.raises(InvalidArgumentError, match="differs from"):
        task.bundle(client)
    under_assets.unlink()
    assert task.digest(client) != digest


@pytest.mark.parametrize("source", ["../secret.txt", "link.txt", "folder", "{root}/secret.txt"])
def test_a_task_reads_nothing_outside_its_two_folders(client, tmp_path, source):
    secret = save(tmp_path / "secret.txt", "secret")
    file = save(tmp_path / "tasks/t.json", copying(source.format(root=tmp_path)))
    (file.parent / "folder").mkdir()
    for link in ("link.txt", "folder/link.txt"):
        (file.parent / link).symlink_to(secret)
    with pytest.raises(InvalidArgumentError, match="leads outside"):
        osw.load_task(file, file.parent).bundle(client)


def test_a_packed_task_needs_no_disk(client, tmp_path):
    save(tmp_path / "tasks/data/deep/in.txt", str(tmp_path))
    save(tmp_path / "tasks/t.solution", "pass")
    task = osw.load_task(save(tmp_path / "tasks/t.json", copying("data")))
    digest, travelling = task.digest(client), pickle.dumps(task.packed(client))
    shutil.rmtree(tmp_path / "tasks")
    arrived = pickle.loads(travelling)
    (file,) = arrived.bundle(client).files
    blobs.download(client, file.sha256, tmp_path / "copy")
    assert (file.path, (tmp_path / "copy").read_text()) == ("data/deep/in.txt", str(tmp_path))
    assert (arrived.digest(client), arrived.solution()) == (digest, ["pass"])


def test_a_linked_folder_of_tasks_is_included_once_whatever_loops_there_are(tmp_path):
    for name in ("tasks/own/a", "elsewhere/b", "unasked/c"):
        save(tmp_path / f"{name}.json", {**copying("data"), "id": name[-1]})
    links = {
        "tasks/linked": "elsewhere",
        "tasks/linked-again": "elsewhere",
        "tasks/alias": "tasks/own",
        "tasks/own/above": ".",
        "elsewhere/back": "tasks",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    tasks = osw.load_tasks(tmp_path / "tasks")
    assert [(task.domain, task.id) for task in tasks] == [("own", "a"), ("linked", "b")]


def test_a_link_to_a_folder_outside_the_task_is_refused(client, tmp_path):
    save(tmp_path / "private/secret.txt", "secret")
    save(tmp_path / "tasks/data/in.txt", "in")
    (tmp_path / "tasks/data/link").symlink_to("../../private")
    file = save(tmp_path / "tasks/t.json", copying("data"))
    with pytest.raises(InvalidArgumentError, match="leads outside"):
        osw.load_task(file, file.parent).bundle(client)


def test_a_folders_layout_travels_with_a_packed_task_and_leaves_its_digest_as_it_was(client, tmp_path):
    save(tmp_path / "data/run.sh", "true").chmod(0o755)
    (tmp_path / "data/empty").mkdir()
    (tmp_path / "data/link").symlink_to("run.sh")
    task = osw.load_task(save(tmp_path / "t.json", copying("data")))
    bundle = pickle.loads(pickle.dumps(task.packed(client))).bundle(client)
    assert [(entry.path, entry.WhichOneof("kind")) for entry in bundle.layout] == [
        ("data", "folder"),
        ("data/empty", "folder"),
        ("data/link", "link"),
        ("data/run.sh", "executable"),
    ]
    hashes = dict.fromkeys(["data/link", "data/run.sh"], hashlib.sha256(b"true").hexdigest())
    released = json.dumps([task.config, hashes], sort_keys=True)
    assert task.digest(client) == hashlib.sha256(released.encode()).hexdigest()
