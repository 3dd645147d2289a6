"""An episode's rules, with the real host controller and evaluator on the fake provider."""

import pytest

import osw
from osw import actions
from osw.errors import NotFoundError, PreconditionError, UnimplementedError
from osw_host.episodes.evaluator_link import RemoteEvaluator
from tests.support.evaluator import own_evaluator
from tests.support.fake_host import fake_host
from tests.support.fake_provider import TYPED, FakeDaemon
from tests.support.tasks import make_task, rule

SOLVE = actions.type_text("done")


def task(**changes):
    """Scores 1 if the agent types "done"."""
    result = {"type": "vm_file", "path": TYPED}
    config = make_task(func="file_contains", result=result, expected=rule(expected=["done"]))
    return osw.load_task(config | changes)


@pytest.fixture(scope="module")
def evaluator(tmp_path_factory):
    """Its address and token."""
    folder = tmp_path_factory.mktemp("evaluator")
    with own_evaluator(folder) as service:
        yield service.address, (folder / "token").read_text()


@pytest.fixture
def host(evaluator, tmp_path):
    with fake_host(tmp_path, evaluator=RemoteEvaluator(*evaluator)) as started:
        yield started


@pytest.fixture
def lease(host):
    with host.client.lease() as leased:
        yield leased


def test_an_episode_is_scored_by_its_own_work_alone(lease):
    solved = lease.start(task())
    solved.step(SOLVE)
    assert solved.finish().score == 1
    assert lease.start(task()).finish().score == 0


def test_a_finished_episode_takes_no_more_actions(lease):
    episode = lease.start(task())
    episode.finish()
    for act in (lambda: episode.step(SOLVE), lambda: lease.act(SOLVE), lambda: lease.write(TYPED, "done")):
        with pytest.raises(PreconditionError, match="episode is finished"):
            act()


def test_the_snapshot_is_the_callers_then_the_tasks_then_the_base(lease):
    lease.create_snapshot("named-by-task")
    try:
        for asked, named, expected in [
            ("", "named-by-task", "named-by-task"),
            ("init_state", "named-by-task", "init_state"),
            ("", "libreoffice_calc", "init_state"),
        ]:
            assert lease.start(task(snapshot=named), snapshot=asked).provenance.snapshot == expected
        with pytest.raises(NotFoundError, match="init_state, named-by-task"):
            lease.start(task(), snapshot="typo")
    finally:
        lease.delete_snapshot("named-by-task")


def test_a_snapshot_that_the_task_names_and_that_is_not_there_is_noted(lease):
    notes = lease.start(task(snapshot="gimp")).notes
    assert notes == ("There is no snapshot 'gimp', so the task started from 'init_state'.",)


def test_after_a_revert_the_old_verdict_does_not_come_back(lease):
    episode = lease.start(task())
    assert episode.finish().score == 0
    assert episode.finish() == episode.finish()
    lease.revert()
    lease.write(TYPED, "done")
    with pytest.raises(PreconditionError, match="That episode is over"):
        episode.finish()


def test_an_earlier_episode_neither_acts_in_nor_finishes_a_later_one(lease):
    earlier, later = lease.start(task()), lease.start(task())
    for call in (earlier.finish, lambda: earlier.step(SOLVE)):
        with pytest.raises(PreconditionError, match="That episode is over"):
            call()
    assert later.finish().score == 0


def test_a_revert_that_undoes_the_setup_ends_the_episode(lease):
    episode = lease.start(task())
    with pytest.raises(NotFoundError):
        lease.revert("typo")
    episode.step()
    lease.revert()
    with pytest.raises(PreconditionError, match="That episode is over"):
        episode.finish()


def test_a_revert_that_is_refused_leaves_the_episode_as_it_was(host, lease):
    lease.create_snapshot("damaged")
    host.provider.unrestorable.add("damaged")
    episode = lease.start(task())
    episode.step(SOLVE)
    with pytest.raises(PreconditionError, match="cannot be restored"):
        lease.revert("damaged")
    assert episode.finish().score == 1


def test_a_task_that_never_starts_wipes_none_of_the_users_work(host):
    desktop = host.client.desktop()
    desktop.write("notes", "mine")
    with host.client.lease(desktop.name) as leased:
        assert leased.start(task(config=[{"type": "typo"}])).verdict.status == "task_error"
    assert desktop.read("notes") == b"mine"


def test_a_daemon_that_is_too_old_to_be_scored_is_found_before_the_agents_turn(lease, monkeypatch):
    def unknown(self, request, context):
        raise UnimplementedError("Method not found!")

    monkeypatch.setattr(FakeDaemon, "ReleaseInput", unknown)
    assert lease.start(task()).verdict.status == "infra_error"
