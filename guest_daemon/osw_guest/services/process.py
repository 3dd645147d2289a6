"""ProcessService."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain

import grpc

from osw.errors import InvalidArgumentError
from osw.v1 import process_pb2, process_pb2_grpc
from osw_guest import activity, processes
from osw_guest.launcher import Launcher
from osw_guest.services import checked_seconds

_DEFAULT_MAX_OUTPUT = 16 * 2**20


class ProcessServicer(process_pb2_grpc.ProcessServiceServicer):
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def Run(
        self, request: process_pb2.RunRequest, context: grpc.ServicerContext
    ) -> Iterator[process_pb2.RunResponse]:
        return self._run(request, request.stdin)

    def Pipe(
        self, request_iterator: Iterator[process_pb2.PipeRequest], context: grpc.ServicerContext
    ) -> Iterator[process_pb2.PipeResponse]:
        first = next(request_iterator, process_pb2.PipeRequest())
        stdin = chain([first.run.stdin, first.stdin], (request.stdin for request in request_iterator))
        with closing(self._run(first.run, stdin)) as events:
            for event in events:
                yield process_pb2.PipeResponse(event=event)

    def _run(
        self, request: process_pb2.RunRequest, stdin: bytes | Iterable[bytes]
    ) -> Generator[process_pb2.RunResponse, None, None]:
        command = request.command
        for event in processes.run(
            command.argv,
            command.cwd,
            command.env,
            stdin=stdin,
            seconds=checked_seconds(request.timeout_seconds, "timeout_seconds", math.inf) or math.inf,
            max_output=request.max_output_bytes or _DEFAULT_MAX_OUTPUT,
        ):
            if isinstance(event, processes.Ending):
                end = process_pb2.Exit(code=event.code, timed_out=event.timed_out, truncated=event.truncated)
                yield process_pb2.RunResponse(exit=end)
            elif event.is_error:
                yield process_pb2.RunResponse(stderr=event.data)
            else:
                yield process_pb2.RunResponse(stdout=event.data)

    def Launch(
        self, request: process_pb2.LaunchRequest, context: grpc.ServicerContext
    ) -> process_pb2.LaunchResponse:
        command, seconds = request.command, checked_seconds(request.wait_seconds, "wait_seconds")
        process = self._launcher.launch(command.argv, command.cwd, command.env, seconds)
        code = None if process.returncode is None else processes.exit_code(process.returncode)
        return process_pb2.LaunchResponse(pid=process.pid, exit_code=code)

    def WaitUntilIdle(
        self, request: process_pb2.WaitUntilIdleRequest, context: grpc.ServicerContext
    ) -> process_pb2.WaitUntilIdleResponse:
        seconds = checked_seconds(request.wait_seconds, "wait_seconds")
        if 0 in (*request.pids, *request.leaving_pids):
            raise InvalidArgumentError("0 is not the id of a process; leave it out.")
        outcome = activity.wait_until_idle(request.pids, request.leaving_pids, seconds)
        return process_pb2.WaitUntilIdleResponse(outcome=outcome)
