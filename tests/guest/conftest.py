import pytest

from osw import actions
from tests.support.input_apps import Probe, act


@pytest.fixture(params=["typed", "source", "python-c"])
def route(request):
    """Typed actions, pyautogui source, or a task's own `python -c`."""
    return request.param


@pytest.fixture(scope="module")
def shared_desktop(client):
    """One desktop for a module whose tests leave it as they found it."""
    with client.lease() as leased:
        yield leased


@pytest.fixture(scope="module")
def running_probe(shared_desktop):
    return Probe(shared_desktop)


@pytest.fixture
def probe(running_probe):
    """A GTK window with the focus, no text and no logged events."""
    act(running_probe.desktop, actions.move(900, 900))
    running_probe.clear()
    running_probe.take_events()
    return running_probe
