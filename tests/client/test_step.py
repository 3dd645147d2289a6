"""The rules of a step, which runs, task checks, DesktopEnv and Gymnasium share."""

import pytest

from osw import actions, errors, observing, time_limit
from osw.compat.step import NoTask, take_step
from osw.scope import current_scope
from osw.v1.step_pb2 import StepResponse
from tests.support.fake_host import fake_host
from tests.support.fake_provider import FakeDaemon

pytestmark = pytest.mark.quick


@pytest.fixture
def requests(monkeypatch):
    """The steps that reached the daemon. It refuses a key that is held down, and hangs on a wait."""
    received = []

    def step(self, request, context):
        received.append(request)
        if any(action.key_down for action in request.actions):
            raise errors.InvalidArgumentError("There is no such key.")
        current_scope().sleep(sum(action.wait_seconds for action in request.actions))
        return StepResponse(observation={"settled": True})

    monkeypatch.setattr(FakeDaemon, "Step", step)
    return received


@pytest.fixture
def episode(tmp_path, requests):
    with fake_host(tmp_path) as host, host.client.lease() as desktop:
        yield NoTask(desktop, observing())


@pytest.mark.parametrize(
    ("action", "pause", "waited"), [("WAIT", 0.5, 0.5), ("WAIT", 5, 5), ("WAIT", 0, 2), ("pass", 0, 0)]
)
def test_wait_lasts_for_the_pause_or_else_two_seconds(episode, requests, action, pause, waited):
    assert not take_step(episode, action, pause).done
    assert [request.settle.min_seconds for request in requests] == [waited]


@pytest.mark.parametrize("signal", ["DONE", "FAIL"])
def test_done_and_fail_end_the_turn_with_a_new_observation(episode, requests, signal):
    step = take_step(episode, signal)
    assert (step.done, step.signal, step.reply.observation.settled) == (True, signal, True)
    assert [list(request.actions) for request in requests] == [[]]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (None, "not None"),
        ({"action_type": "CLICK", "x": "[" * 100_000, "y": 1}, "cannot be read"),
        (actions.key_down("nonesuch"), "no such key"),
        (actions.press("a", count=4, hold=200), "at most 600 s"),
    ],
    ids=["no action", "unreadable", "refused by the desktop", "too long"],
)
def test_a_bad_action_is_the_error_of_its_step(episode, action, cause):
    step = take_step(episode, action, max_seconds=600)
    assert cause in step.reply.result.error
    assert (step.done, step.reply.observation.settled) == (False, True)


def test_the_callers_time_limit_is_not_the_error_of_a_step(episode):
    with pytest.raises(errors.DeadlineError), time_limit(0.2):
        take_step(episode, actions.wait(60))
