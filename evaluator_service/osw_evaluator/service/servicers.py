"""The evaluator's gRPC services."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from osw._core import operands
from osw.client.guest import Guest
from osw.errors import InvalidArgumentError, LimitError, PreconditionError
from osw.rpc import CHUNK_BYTES
from osw.rpc.channel import Channel
from osw.rpc.server import Server
from osw.v1 import (
    blob_pb2,
    blob_pb2_grpc,
    scoring_pb2,
    scoring_pb2_grpc,
    task_pb2,
    task_runner_pb2,
    task_runner_pb2_grpc,
    task_service_pb2,
    task_service_pb2_grpc,
)
from osw.v1.task_service_pb2 import FetchTaskResponse
from osw.verdict import Verdict
from osw_evaluator.episode.evaluator import Bundle, Evaluator
from osw_evaluator.episode.rescoring import rescore
from osw_evaluator.judgement import TaskError, UnsupportedError
from osw_evaluator.osworld.process import ReferenceScore
from osw_evaluator.osworld.reference_score import score_evidence
from osw_evaluator.service import preview
from osw_evaluator.task import documentation
from osw_evaluator.task.plan import check_options, read_plan
from osw_evaluator.task.validation import Finding
from osw_evaluator.vocabulary.metric_call import Operand

MAX_HASHES = 100_000


def add_services(server: Server, evaluator: Evaluator, host_address: str) -> None:
    blob_pb2_grpc.add_BlobServiceServicer_to_server(Blobs(evaluator), server.grpc)
    scoring_pb2_grpc.add_ScoringServiceServicer_to_server(Scoring(evaluator), server.grpc)
    task_service_pb2_grpc.add_TaskServiceServicer_to_server(Tasks(evaluator), server.grpc)
    task_runner_pb2_grpc.add_TaskRunnerServiceServicer_to_server(
        TaskRunner(evaluator, host_address), server.grpc
    )


class Blobs(blob_pb2_grpc.BlobServiceServicer):
    def __init__(self, evaluator: Evaluator) -> None:
        self._store = evaluator.blobs

    def FindMissingBlobs(
        self, request: blob_pb2.FindMissingBlobsRequest, context: Any
    ) -> blob_pb2.FindMissingBlobsResponse:
        if len(request.sha256) > MAX_HASHES:
            raise LimitError(f"Ask for at most {MAX_HASHES:,} blobs at a time.")
        return blob_pb2.FindMissingBlobsResponse(sha256=[h for h in request.sha256 if not self._store.has(h)])

    def WriteBlob(
        self, requests: Iterator[blob_pb2.WriteBlobRequest], context: Any
    ) -> blob_pb2.WriteBlobResponse:
        first = next(requests, blob_pb2.WriteBlobRequest())
        self._store.write(first.sha256, (piece.data for piece in chain([first], requests)))
        return blob_pb2.WriteBlobResponse()

    def ReadBlob(
        self, request: blob_pb2.ReadBlobRequest, context: Any
    ) -> Iterator[blob_pb2.ReadBlobResponse]:
        with self._store.get(request.sha256).open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                yield blob_pb2.ReadBlobResponse(data=data)


class Scoring(scoring_pb2_grpc.ScoringServiceServicer):
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def Score(self, request: scoring_pb2.ScoreRequest, context: Any) -> scoring_pb2.ScoreResponse:
        options = _parsed(request.options_json or "{}", "options_json")
        sides = [request.result, *([request.expected] if request.HasField("expected") else [])]
        with _as_status(), self._evaluator.scratch() as root:
            notes = check_options(request.func, options)
            given = [
                self._operand(side, root / str(i), is_agent_output=i == 0) for i, side in enumerate(sides)
            ]
            score = self._evaluator.workers.score(request.func, given, options)
        return scoring_pb2.ScoreResponse(
            verdict=_message(Verdict("scored", score.value, score.reason, notes))
        )

    def Rescore(self, request: scoring_pb2.RescoreRequest, context: Any) -> scoring_pb2.RescoreResponse:
        revised = _bundle(request.task) if request.HasField("task") else None
        verdict = rescore(self._evaluator, self._evaluator.blobs.get(request.evidence_sha256), revised)
        return scoring_pb2.RescoreResponse(verdict=_message(verdict))

    def ScoreReference(
        self, request: scoring_pb2.ScoreReferenceRequest, context: Any
    ) -> scoring_pb2.ScoreReferenceResponse:
        revised = _bundle(request.task) if request.HasField("task") else None
        reference = score_evidence(
            self._evaluator, self._evaluator.blobs.get(request.evidence_sha256), revised
        )
        return scoring_pb2.ScoreReferenceResponse(
            episode=_reference_message("", reference.outcome),
            checks=[_reference_message(func, outcome) for func, outcome in reference.checks],
        )

    def Preview(self, request: scoring_pb2.PreviewRequest, context: Any) -> scoring_pb2.PreviewResponse:
        with _as_status(), self._evaluator.scratch() as root:
            # Only the suffix matters, and the rest of a guest's file name may not suit this system.
            suffix = PurePosixPath(request.file.name).suffix.lower()
            if suffix not in preview.READERS or not self._put(request.file, path := root / f"file{suffix}"):
                return scoring_pb2.PreviewResponse()
            text = self._evaluator.workers.run("The preview", preview.preview, path)
        return scoring_pb2.PreviewResponse(text=text and _sendable(text))

    def _put(self, file: scoring_pb2.OperandFile, path: Path) -> bool:
        """Write the file, unless it is too large."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if not file.sha256:
            path.write_bytes(file.data)
        elif (blob := self._evaluator.blobs.get(file.sha256)).stat().st_size <= operands.MAX_FILE_BYTES:
            shutil.copyfile(blob, path)
        return path.exists()

    def _operand(self, message: scoring_pb2.Operand, folder: Path, *, is_agent_output: bool) -> Operand:
        if len(message.files) > operands.MAX_FILES:
            raise LimitError(f"An operand has at most {operands.MAX_FILES:,} files.")
        for file in message.files:
            if not self._put(file, path := operands.inside(folder, file.name)):
                return Operand(None, is_agent_output, operands.too_large(path))
        return Operand(
            operands.decode(_parsed(message.json or "null", "json"), folder), is_agent_output, message.missing
        )


class Tasks(task_service_pb2_grpc.TaskServiceServicer):
    def __init__(self, evaluator: Evaluator) -> None:
        self._downloads = evaluator.downloads
        self._blobs = evaluator.blobs

    def CheckTask(
        self, request: task_service_pb2.CheckTaskRequest, context: Any
    ) -> task_service_pb2.CheckTaskResponse:
        plan = read_plan(request.json)
        needs = [] if plan.findings.problems else plan.needs()
        paths = {path: call.json_path for call in plan.calls() for path in call.resources.local_paths}
        return task_service_pb2.CheckTaskResponse(
            problems=_findings(plan.findings.problems),
            ignored=_findings(plan.findings.ignored),
            unsupported=[need.what for need in needs if need.probe is None],
            needs=[need.what for need in needs if need.probe is not None],
            local_paths=_findings(Finding(where, path) for path, where in paths.items()),
            urls=plan.downloads(),
            cached_sha256={
                url: file.name for url in plan.downloads() if (file := self._downloads.cached(url))
            },
        )

    def FetchTask(
        self, request: task_service_pb2.FetchTaskRequest, context: Any
    ) -> Iterator[FetchTaskResponse]:
        plan = read_plan(request.json)
        with _as_status():
            plan.valid()
        for url, name in plan.downloads().items():
            state = FetchTaskResponse.STATE_CACHED
            try:
                for size in self._downloads.fetch(url, name, refresh=request.refresh):
                    state = FetchTaskResponse.STATE_DOWNLOADED
                    yield FetchTaskResponse(url=url, state=FetchTaskResponse.STATE_DOWNLOADING, size=size)
                yield FetchTaskResponse(url=url, state=state, size=self._downloads.get(url).stat().st_size)
            except TaskError as error:
                yield FetchTaskResponse(url=url, state=FetchTaskResponse.STATE_FAILED, error=str(error))

    def AddDownload(
        self, request: task_service_pb2.AddDownloadRequest, context: Any
    ) -> task_service_pb2.AddDownloadResponse:
        self._downloads.add(request.url, self._blobs.get(request.sha256))
        return task_service_pb2.AddDownloadResponse()

    def GetVocabulary(
        self, request: task_service_pb2.GetVocabularyRequest, context: Any
    ) -> task_service_pb2.GetVocabularyResponse:
        with _as_status():
            schema = json.dumps(documentation.json_schema(), indent=1)
            return task_service_pb2.GetVocabularyResponse(
                json_schema=schema, reference=documentation.markdown()
            )


class TaskRunner(task_runner_pb2_grpc.TaskRunnerServiceServicer):
    def __init__(self, evaluator: Evaluator, host_address: str) -> None:
        self._evaluator = evaluator
        self._host_address = host_address

    def DescribeTask(
        self, request: task_runner_pb2.DescribeTaskRequest, context: Any
    ) -> task_runner_pb2.DescribeTaskResponse:
        plan, failure = self._evaluator.describe(_bundle(request.task))
        task_id, instruction, snapshot = (
            str(plan.config.get(key) or "") for key in ("id", "instruction", "snapshot")
        )
        return task_runner_pb2.DescribeTaskResponse(
            task_id=task_id,
            instruction=instruction,
            snapshot=snapshot,
            failure=_message(failure) if failure else None,
        )

    def SetUpTask(
        self, request: task_runner_pb2.SetUpTaskRequest, context: Any
    ) -> task_runner_pb2.SetUpTaskResponse:
        with self._channel(request.guest) as channel:
            setup = self._evaluator.set_up(_bundle(request.task), Guest(channel), request.guest.password)
        return task_runner_pb2.SetUpTaskResponse(
            failure=_message(setup.failure) if setup.failure else None,
            notes=map(_sendable, setup.notes),
            failed_commands=setup.failed_commands,
            settled=setup.settled,
            programs=setup.programs,
        )

    def EvaluateTask(
        self, request: task_runner_pb2.EvaluateTaskRequest, context: Any
    ) -> task_runner_pb2.EvaluateTaskResponse:
        with self._channel(request.guest) as channel:
            verdict, obstructed = self._evaluator.evaluate(
                _bundle(request.task),
                Guest(channel),
                request.guest.password,
                request.gave_up,
                request.programs_before,
            )
        return task_runner_pb2.EvaluateTaskResponse(verdict=_message(verdict), obstructed=obstructed)

    def _channel(self, access: task_runner_pb2.GuestAccess) -> Channel:
        if not (address := access.address or self._host_address):
            raise PreconditionError("The evaluator cannot reach the desktop; start it with --host-address.")
        return Channel(address, access.token)


@contextmanager
def _as_status() -> Iterator[None]:
    """Turn a task's errors into gRPC statuses, for calls that have no verdict to report them in."""
    try:
        yield
    except TaskError as error:
        raise InvalidArgumentError(str(error)) from None
    except UnsupportedError as error:
        raise PreconditionError(str(error)) from None


def _parsed(text: str, field: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"`{field}` is not valid JSON ({error}).") from None


def _bundle(message: task_pb2.TaskBundle) -> Bundle:
    return Bundle(message.json, {file.path: file.sha256 for file in message.files}, message.layout)


def _findings(findings: Iterable[Finding]) -> list[task_service_pb2.Finding]:
    return [task_service_pb2.Finding(json_path=each.json_path, text=each.text) for each in findings]


def _message(verdict: Verdict) -> task_pb2.Verdict:
    return task_pb2.Verdict(
        outcome=task_pb2.Outcome.Value(f"OUTCOME_{verdict.status.upper()}"),
        score=verdict.score,
        reason=_sendable(verdict.reason),
        notes=map(_sendable, verdict.notes),
        evidence_sha256=verdict.evidence,
    )


def _reference_message(func: str, outcome: ReferenceScore) -> scoring_pb2.ReferenceScore:
    state = "SCORED" if outcome.score is not None else "RAISED" if outcome.raised else "UNSCORABLE"
    return scoring_pb2.ReferenceScore(
        state=scoring_pb2.ReferenceScore.State.Value(f"STATE_{state}"),
        score=outcome.score,
        reason=_sendable(outcome.reason),
        func=func,
    )


def _sendable(text: str) -> str:
    return text.encode(errors="replace").decode()
