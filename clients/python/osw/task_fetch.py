"""Filling the evaluator's download cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from osw.client import Client
from osw.errors import InvalidArgumentError
from osw.scope import time_limit
from osw.tasks import Task
from osw.v1.task_service_pb2 import FetchTaskRequest, FetchTaskResponse
from osw.v1.task_service_pb2_grpc import TaskServiceStub

_AT_ONCE = 4


def fetch_tasks(
    client: Client, tasks: Sequence[Task], refresh: bool, progress: Callable[[str], None]
) -> list[dict[str, Any]]:
    """One entry for each URL, and for each task that is too broken to name its URLs."""

    def fetch(task: Task) -> list[dict[str, Any]]:
        entries = []
        request = FetchTaskRequest(json=task.json, refresh=refresh)
        try:
            with scope.entered():
                for news in client.channel.stub(TaskServiceStub).FetchTask(request):
                    status = FetchTaskResponse.State.Name(news.state).removeprefix("STATE_").lower()
                    if status != "downloading":
                        entries.append(_entry(task, news.url, status, news.size, news.error))
                    if news.size and status != "cached":
                        progress(f"{status} {news.url} ({news.size:,} bytes)")
        except InvalidArgumentError as error:
            entries.append(_entry(task, "", "failed", 0, f"{task.path}: {error}"))
        return entries

    with ThreadPoolExecutor(_AT_ONCE) as threads, time_limit(None) as scope:
        try:
            entries = [entry for each in threads.map(fetch, tasks) for entry in each]
        finally:
            scope.cancel()  # After Ctrl+C, the other downloads must not hold up the exit.
    # A URL that several tasks share counts once, as what the first to reach it saw.
    entries.sort(key=lambda entry: entry["status"] != "cached")
    return list({entry["url"] or entry["task_id"]: entry for entry in entries}.values())


def _entry(task: Task, url: str, status: str, size: int, error: str) -> dict[str, Any]:
    return {"task_id": task.id, "url": url, "status": status, "size": size, "error": error}
