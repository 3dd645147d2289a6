"""Filling the evaluator's download cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from osw.errors import InvalidArgumentError, LimitError, NotFoundError
from osw.rpc import blobs
from osw.rpc.channel import Connected
from osw.scope import time_limit
from osw.tasks.data_set import LocalCopy
from osw.tasks.task import Task
from osw.v1.task_service_pb2 import AddDownloadRequest, CheckTaskRequest, FetchTaskRequest, FetchTaskResponse
from osw.v1.task_service_pb2_grpc import TaskServiceStub

_AT_ONCE = 4


def fetch_tasks(
    client: Connected, tasks: Sequence[Task], refresh: bool, progress: Callable[[str], None]
) -> list[dict[str, Any]]:
    """Download the tasks' files. Returns an entry for each URL, and for each task too broken to name any."""

    def fetch(task: Task) -> list[dict[str, Any]]:
        entries = []
        request = FetchTaskRequest(json=task.json, refresh=refresh)
        try:
            with scope.entered():
                for event in client.channel.stub(TaskServiceStub).FetchTask(request):
                    status = FetchTaskResponse.State.Name(event.state).removeprefix("STATE_").lower()
                    if status != "downloading":
                        entries.append(_entry(task, event.url, status, event.size, event.error))
                    if event.size and status != "cached":
                        progress(f"{status} {event.url} ({event.size:,} bytes)")
        except InvalidArgumentError as error:
            entries.append(_entry(task, "", "failed", 0, f"{task.path}: {error}"))
        return entries

    with ThreadPoolExecutor(_AT_ONCE) as threads, time_limit(None) as scope:
        try:
            entries = [entry for each in threads.map(fetch, tasks) for entry in each]
        finally:
            scope.cancel()  # After Ctrl+C, the other downloads must not hold up the exit.
    # A URL that several tasks share is listed once. It counts as cached only if none had to fetch it.
    entries.sort(key=lambda entry: entry["status"] != "cached")
    return list({entry["url"] or entry["task_id"]: entry for entry in entries}.values())


def copy_tasks(
    client: Connected, tasks: Sequence[Task], copy: LocalCopy, refresh: bool
) -> list[dict[str, Any]]:
    """Fill the cache from a local copy, with no network. Returns entries as `fetch_tasks` does."""
    entries = {}
    for task in tasks:
        checked = client.channel.stub(TaskServiceStub).CheckTask(CheckTaskRequest(json=task.json))
        if checked.problems:
            error = f"{task.path}: The task is invalid; `osw-ctl task check` says why."
            entries[task.id] = _entry(task, "", "failed", 0, error)
            continue
        for url in checked.urls:
            if url not in entries:
                cached = "" if refresh else checked.cached_sha256.get(url, "")
                entries[url] = _entry(task, url, *_copy_file(client, copy, url, cached))
    return list(entries.values())


def _copy_file(client: Connected, copy: LocalCopy, url: str, cached_sha256: str) -> tuple[str, int, str]:
    """Return the URL's status, the size of its file in the copy, and what is wrong, if anything."""
    try:
        file = copy.file_of(url)
    except NotFoundError as error:
        return ("cached", 0, "") if cached_sha256 else ("missing", 0, str(error))
    except (InvalidArgumentError, OSError) as error:
        return "failed", 0, f"Cannot read the copy of {url}: {error}"
    try:
        size = file.stat().st_size
        if not cached_sha256:
            sha256 = blobs.upload(client, {url: file})[url]
            client.channel.stub(TaskServiceStub).AddDownload(AddDownloadRequest(url=url, sha256=sha256))
            return "copied", size, ""
        if blobs.sha256_of(file) == cached_sha256:
            return "cached", size, ""
        return "failed", size, f"{file} differs from the file in the cache; --refresh replaces that one."
    except (InvalidArgumentError, LimitError, OSError) as error:
        return "failed", 0, f"Cannot use {file} ({error})."


def _entry(task: Task, url: str, status: str, size: int, error: str) -> dict[str, Any]:
    return {"task_id": task.id, "url": url, "status": status, "size": size, "error": error}
