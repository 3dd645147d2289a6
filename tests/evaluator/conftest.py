import pytest


@pytest.fixture
def desktop(unstarted_desktop):
    """Most of these tests begin by starting an episode, which boots the desktop anyway."""
    return unstarted_desktop
