"""ScorerService, which names the code that scores, and refuses to score once that code has been replaced."""

from typing import Any

from osw._core.code_digest import LoadedCode, digest_of
from osw.errors import PreconditionError
from osw.v1.scorer_pb2 import GetScorerRequest, GetScorerResponse
from osw.v1.scorer_pb2_grpc import ScorerServiceServicer
from osw.version import __version__
from osw_evaluator.judgement import TaskError
from osw_evaluator.vocabulary.plugins import installed_packages, plugin_files

# An episode that has begun may still be finished, so EvaluateTask is not among these.
_GUARDED_CALLS = ("/GetScorer", "/DescribeTask", "/Score", "/Rescore")


class ScorerIdentity(ScorerServiceServicer):
    def __init__(self) -> None:
        self._code = LoadedCode("evaluator", "osw_evaluator", "osw.version", *installed_packages())

    def admit(self, method: str) -> None:
        """Raise PreconditionError for a call that would score with code that has been replaced on disk.

        Workers start later than the service, so such a score could come from a mixture of two versions.
        """
        if method.endswith(_GUARDED_CALLS):
            self._code.require_unchanged()

    def GetScorer(self, request: GetScorerRequest, context: Any) -> GetScorerResponse:
        try:
            files = plugin_files()
        except TaskError as error:
            raise PreconditionError(str(error)) from None
        plugins = f", plugins {digest_of(files.values())}" if files else ""
        return GetScorerResponse(name=f"osw {__version__} (code {self._code.digest}{plugins})")
