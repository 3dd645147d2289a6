"""Scoring two values with one of the evaluator's metrics, with no desktop."""

import glob
import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from osw._core import operands
from osw.client.connection import Client, connect
from osw.errors import InvalidArgumentError, UnauthenticatedError, UnavailableError
from osw.rpc import blobs
from osw.tasks.task import Task
from osw.v1.scoring_pb2 import Operand, OperandFile, PreviewRequest, RescoreRequest, ScoreRequest
from osw.v1.scoring_pb2_grpc import ScoringServiceStub
from osw.verdict import Verdict

_OMITTED: Any = object()
_INLINE_BYTES = 8 * 2**20
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def score(
    func: str,
    result: Any,
    expected: Any = _OMITTED,
    options: Mapping[str, Any] | None = None,
    *,
    client: Client | None = None,
) -> Verdict:
    """Score `result` with the metric `func`, and return a verdict with the `score` and its `reason`.

    A value is JSON data, in which a `pathlib.Path` is a file. Leave `expected` out for a metric that takes
    none. A result that is missing or corrupt scores 0; a fault in anything else raises OswError.
    """

    def ask(client: Client) -> Verdict:
        request = ScoreRequest(func=func, options_json=_json(options or {}))
        _fill(request.result, result, client)
        if expected is not _OMITTED:
            _fill(request.expected, expected, client)
        return Verdict.from_proto(client.channel.stub(ScoringServiceStub).Score(request).verdict)

    if client:
        return ask(client)
    setting = tuple(map(os.environ.get, ("OSW_HOME", "OSW_ADDRESS", "OSW_TOKEN")))
    try:
        return ask(_shared_client(setting))
    except (UnavailableError, UnauthenticatedError):  # The services were stopped since the last call.
        _shared_client.cache_clear()
        return ask(_shared_client(setting))


def rescore(client: Client, evidence: Path, task: Task | None = None) -> Verdict:
    """Score an episode again from its evidence file. A revised `task` brings new rules and gold files."""
    sha256 = blobs.upload(client, {evidence: evidence})[evidence]
    request = RescoreRequest(evidence_sha256=sha256, task=task.bundle(client) if task else None)
    return Verdict.from_proto(client.channel.stub(ScoringServiceStub).Rescore(request).verdict)


def preview(client: Client, name: str, data: bytes) -> str | None:
    """Return a workbook, document, deck, PDF or archive as plain text, or None for any other or bad file."""
    file = OperandFile(name=name, data=data)
    if len(data) > _INLINE_BYTES:
        file = OperandFile(name=name, sha256=blobs.upload(client, {name: data})[name])
    reply = client.channel.stub(ScoringServiceStub).Preview(PreviewRequest(file=file))
    return reply.text if reply.HasField("text") else None


@lru_cache(maxsize=1)
def _shared_client(setting: tuple[str | None, ...]) -> Client:
    return connect()


def _fill(operand: Operand, value: Any, client: Client) -> None:
    """Put a value and its files into `operand`. Returning a new message would copy the files once more."""
    files: dict[str, Path] = {}
    folders: dict[Path, int] = {}

    def name_of(path: Path) -> str:
        path = Path(os.path.abspath(path))  # noqa: PTH100 (resolving a link would rename the file)
        folder = folders.setdefault(path.parent, len(folders))
        files.update({f"{folder}/{name}": file for name, file in _with_companions(path).items()})
        return f"{folder}/{path.name}"

    operand.json = _json(operands.encode(value, name_of))
    sizes = {name: file.stat().st_size for name, file in files.items()}
    for name, size in sizes.items():
        if size > operands.MAX_FILE_BYTES:
            operand.json, operand.missing = "null", operands.too_large(files[name])
            return
    if sum(sizes.values()) <= _INLINE_BYTES:
        for name, file in files.items():
            operand.files.add(name=name, data=file.read_bytes())
    else:
        for name, sha256 in blobs.upload(client, files).items():
            operand.files.add(name=name, sha256=sha256)


def _with_companions(path: Path) -> dict[str, Path]:
    """Return a folder's files, or one file. A workbook comes with the CSV exports of its sheets beside it."""
    if path.is_dir():
        return {f"{path.name}/{name}": file for name, file in operands.files_under(path).items()}
    sheets = path.parent.glob(f"{glob.escape(path.stem)}-*.csv") if path.suffix.lower() in _WORKBOOKS else ()
    return {file.name: file for file in (path, *sheets) if file.is_file()}


def _json(value: Any) -> str:
    try:
        return json.dumps(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{error}; give JSON data, with a pathlib.Path for each file.") from None
