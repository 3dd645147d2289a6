"""Real services and real desktops, under a home of the tests' own."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

import osw
from osw.local.pools import SESSIONS
from tests.support.ctl import Ctl, choose_light_session

pytest_plugins = ["tests.support.tiers"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """No test touches the user's own OSW_HOME. Services start when a test first needs them."""
    home = tmp_path_factory.mktemp("home")
    choose_light_session(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OSW_HOME", str(home))
        patch.delenv("OSW_ADDRESS", raising=False)
        patch.delenv("OSW_TOKEN", raising=False)
        yield home
        if (home / "run").exists():
            Ctl(home)("down", "--force")


@pytest.fixture(scope="session")
def client():
    with osw.connect() as connected:
        yield connected


@pytest.fixture
def unstarted_desktop(client):
    """A clean desktop with the light session, leased for one test. It boots when it is first used."""
    with client.lease() as leased:
        yield leased


@pytest.fixture
def desktop(unstarted_desktop):
    """The same, already running, so that a test's time limits are its own."""
    unstarted_desktop.stat("/")
    return unstarted_desktop


@pytest.fixture
def ubuntu_desktop(client):
    """A running desktop with GNOME, as users get by default."""
    with client.lease(pool=client.pool(osw.PoolConfig(session="ubuntu"))) as leased:
        leased.stat("/")
        yield leased


@pytest.fixture(params=SESSIONS)
def each_desktop(request, client):
    """A running desktop. The test runs once in each session."""
    with client.lease(pool=client.pool(osw.PoolConfig(session=request.param))) as leased:
        leased.stat("/")
        yield leased


@pytest.fixture
def ctl(shared_home):
    """`osw-ctl`, on the services that the tests share."""
    return Ctl(shared_home)


@pytest.fixture
def own_ctl(tmp_path):
    """`osw-ctl` in a new home, for a test that stops, kills or reconfigures the services."""
    own = Ctl(tmp_path / "home")
    choose_light_session(own.home)
    yield own
    if (own.home / "run").exists():
        own("down", "--force")


@pytest.fixture(scope="session")
def public_tasks():
    """The folder that holds `osworld/` and `spider2v/`."""
    folder = os.environ.get("OSW_TEST_TASKS", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set OSW_TEST_TASKS to a folder with OSWorld's and Spider2-V's tasks")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def real_files():
    """The folder that holds OSWorld's real inputs and golds (`files/`), and what agents left (`results/`)."""
    folder = os.environ.get("OSW_TEST_REAL", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set OSW_TEST_REAL to a folder with OSWorld's real files and agents' results")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def real_tasks(real_files, public_tasks, shared_home):
    """The file of each task that `real_files` covers, by id. Their downloads are in the shared cache."""
    listed = json.loads((real_files / "tasks.json").read_bytes())
    examples = public_tasks / "osworld" / "examples"
    paths = {each: examples / domain / f"{each}.json" for domain, ids in listed.items() for each in ids}
    Ctl(shared_home)("task", "fetch", *paths.values(), "--from", real_files)
    return paths
