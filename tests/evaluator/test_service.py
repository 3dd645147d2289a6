"""The evaluator as a process: its token, its plugins, and the workers that run metrics."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import osw
from osw.errors import (
    DeadlineError,
    InternalError,
    InvalidArgumentError,
    LimitError,
    OswError,
    UnauthenticatedError,
)
from osw.rpc.channel import Channel
from osw.scope import Scope, wait_for
from osw.v1.blob_pb2 import ReadBlobRequest
from osw.v1.blob_pb2_grpc import BlobServiceStub
from osw_evaluator.metric_workers.pool import WorkerPool
from osw_evaluator.vocabulary.metric_call import Operand
from tests.support.evaluator import evaluator_command, own_evaluator
from tests.support.tasks import make_task, save, step

PLUGIN = """
import os, re
from pathlib import Path
from osw_evaluator.context import Context
from osw_evaluator.judgement import Score
from osw_evaluator.registry import getter, metric, step

@step
def greet(context: Context, *, name: str) -> None: ...

@getter
def greeting(context: Context) -> str: ...

@metric
def behave(result: str, *, marker: str = "") -> Score:
    print("a metric may print")
    if marker:
        Path(marker).write_text(str(os.getpid()))
    if result == "hang":
        re.match("(a+)+$", "a" * 99 + "b")
    if result == "crash":
        os._exit(9)
    if result == "hoard":
        bytearray(2**33)
    return Score({"fine": 0.25, "overshoot": 1.5}[result], "as asked")
"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return save(tmp_path_factory.mktemp("plugins") / "mine.py", PLUGIN)


@pytest.fixture(scope="module")
def service(plugin, tmp_path_factory):
    with own_evaluator(tmp_path_factory.mktemp("evaluator"), OSW_PLUGINS=str(plugin)) as started:
        yield started


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_wrong_token_is_refused(service):
    with Channel(service.address, "wrong") as channel, pytest.raises(UnauthenticatedError):
        list(channel.stub(BlobServiceStub).ReadBlob(ReadBlobRequest()))


def test_a_second_service_on_the_port_exits(service, tmp_path):
    done = subprocess.run(
        evaluator_command(tmp_path, service.address), capture_output=True, text=True, input=""
    )
    assert done.returncode == 1
    assert "Cannot listen" in done.stderr


def test_a_plugin_adds_steps_getters_and_metrics_and_an_edit_counts_at_once(service, plugin):
    task = osw.load_task(make_task(step("greet", name="Ada"), func="behave", result={"type": "greeting"}))
    assert not task.check(service).problems
    assert osw.score("behave", "fine", client=service).score == 0.25
    try:
        plugin.write_text(PLUGIN.replace("0.25", "0.75"))
        assert osw.score("behave", "fine", client=service).score == 0.75
        plugin.write_text(PLUGIN.replace("def greeting", "def vm_file"))
        with pytest.raises(InvalidArgumentError, match=r"mine\.py does not load.*already a getter"):
            osw.score("behave", "fine", client=service)
    finally:
        plugin.write_text(PLUGIN)


def test_an_installed_package_is_a_plugin(tmp_path):
    save(tmp_path / "site/theirs.py", PLUGIN)
    save(tmp_path / "site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    save(tmp_path / "site/theirs-1.dist-info/entry_points.txt", "[osw.plugins]\ntheirs = theirs\n")
    with own_evaluator(tmp_path, PYTHONPATH=str(tmp_path / "site")) as service:
        assert osw.score("behave", "fine", client=service).score == 0.25


@pytest.mark.parametrize(
    ("behaviour", "error", "words"),
    [
        ("crash", InternalError, "exit code 9"),
        ("raise", InternalError, "KeyError"),
        ("overshoot", InternalError, "not a Score from 0 to 1"),
        pytest.param(
            "hoard",
            LimitError,
            "memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="no limit"),
        ),
    ],
)
@pytest.mark.slow
def test_a_failing_metric_is_an_error_and_the_next_one_works(service, behaviour, error, words):
    with pytest.raises(error, match=words):
        osw.score("behave", behaviour, client=service)
    assert osw.score("behave", "fine", client=service).score == 0.25


def test_a_metric_that_never_ends_is_stopped_at_its_limit(plugin, monkeypatch):
    monkeypatch.setenv("OSW_PLUGINS", str(plugin))
    workers = WorkerPool(plugin.parent, seconds=0.3)
    with pytest.raises(DeadlineError, match=r"limit of 0\.3 seconds"):
        workers.score("behave", [Operand("hang", is_agent_output=True)], {})
    workers.close()


@pytest.mark.parametrize("ending", ["cancel", "kill"])
@pytest.mark.slow
def test_a_busy_worker_ends_with_its_call_and_with_the_service(plugin, tmp_path, ending):
    marker, scope = tmp_path / "pid", Scope()

    def hang():
        with scope.entered():
            osw.score("behave", "hang", options={"marker": str(marker)}, client=service)

    with own_evaluator(tmp_path, OSW_PLUGINS=str(plugin)) as service, ThreadPoolExecutor(1) as thread:
        call = thread.submit(hang)
        pid = int(wait_for(lambda: marker.exists() and marker.read_text(), 60))
        scope.cancel() if ending == "cancel" else service.process.kill()
        assert isinstance(call.exception(), OswError)
        assert wait_for(lambda: ended(pid), 30)
