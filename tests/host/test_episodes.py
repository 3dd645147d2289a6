"""An episode on a real desktop. The rules that need none are in test_episode_rules.py."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import osw
from osw import actions
from osw.errors import CancelledError, PreconditionError
from osw.v1 import episode_pb2
from osw.v1.episode_pb2_grpc import EpisodeServiceStub
from tests.support import tasks
from tests.support.waiting import eventually


@pytest.fixture
def desktop(unstarted_desktop):
    return unstarted_desktop


def test_an_episode_records_what_it_ran_on_and_scores_what_was_done(desktop):
    assert desktop.start(tasks.load()).finish().score == 0
    episode = desktop.start(tasks.load(), observe=osw.observing(tree=True))
    assert episode.observation.screenshot.data.startswith(b"\x89PNG")
    assert episode.observation.tree.nodes
    assert (episode.provenance.snapshot, episode.provenance.provider) == ("init_state", "sandbox")
    assert "libreoffice-calc" in episode.provenance.applications
    assert episode.provenance.session == "light"
    for alteration in ("libfaketime", "en-US.pak", "code-server"):
        assert alteration in " ".join(episode.provenance.alterations)
    episode.step(actions.pyautogui(tasks.SOLVE))
    assert episode.finish().score == 1


def test_after_the_finish_nothing_acts_and_the_verdict_stands(desktop):
    episode = desktop.start(tasks.load())
    with ThreadPoolExecutor() as threads:
        late = threads.submit(desktop.run, ["sh", "-c", "touch begun; sleep 100"])
        eventually(lambda: not desktop.run(["test", "-e", "begun"]).code)
        first = episode.finish()
        assert isinstance(late.exception(), CancelledError)
    for act in (
        episode.step,
        lambda: desktop.write(tasks.MARK, "done"),
        lambda: desktop.create_snapshot("x"),
    ):
        with pytest.raises(PreconditionError, match="episode is finished"):
            act()
    request = episode_pb2.FinishEpisodeRequest(lease_id=desktop.id, gave_up=True)
    assert (
        osw.Verdict.from_proto(desktop.channel.stub(EpisodeServiceStub).FinishEpisode(request).verdict)
        == first
    )
    desktop.revert()
    assert desktop.run(["true"]).code == 0


def test_an_action_that_kills_the_daemon_is_not_repeated_and_the_episode_goes_on(desktop):
    episode = desktop.start(tasks.load())
    source = "import os; os.system('echo once >> count; pkill -9 -f \"m osw_gues[t]\"'); time.sleep(60)"
    reply = episode.step(actions.pyautogui(source))
    assert "restarted" in reply.result.error
    assert reply.observation.screenshot.data
    assert desktop.read("count") == b"once\n"
    episode.step(actions.pyautogui(tasks.SOLVE))
    assert episode.finish().score == 1


def test_the_first_observation_says_that_the_desktop_has_settled(desktop):
    assert desktop.start(tasks.load()).observation.settled


def test_a_sandbox_refuses_to_branch_from_a_snapshot_without_memory(desktop):
    episode = desktop.start(tasks.load())
    desktop.create_snapshot("half-way")
    try:
        episode.step(actions.pyautogui(tasks.SOLVE))
        with pytest.raises(PreconditionError, match="files but not memory"):
            desktop.revert("half-way")
        assert episode.finish().score == 1
        desktop.revert("half-way")
    finally:
        desktop.delete_snapshot("half-way")
