"""Episodes that won on OSWorld's machine win here too, when they are played click for click."""

import pytest

from benchmarks import replays
from osw.local.pools import SESSIONS

pytestmark = [pytest.mark.sweep, pytest.mark.timeout(3 * 3600)]

OFFICE_AND_GIMP = ("libreoffice_calc", "libreoffice_writer", "libreoffice_impress", "gimp")


@pytest.mark.parametrize("session", SESSIONS)
def test_four_in_five_libreoffice_and_gimp_episodes_win(real_files, public_tasks, session):
    recordings = replays.read_recordings(real_files, OFFICE_AND_GIMP)
    outcomes = replays.play(recordings, real_files, public_tasks, session)
    assert len(outcomes) == 60
    assert sum(each.won for each in outcomes) >= 48, replays.summary(outcomes)


def test_half_of_the_system_episodes_win_in_the_ubuntu_session(real_files, public_tasks):
    recordings = replays.read_recordings(real_files, ("os", "multi_apps", "vlc"))
    outcomes = replays.play(recordings, real_files, public_tasks, "ubuntu")
    assert len(outcomes) == 14
    assert sum(each.won for each in outcomes) >= 7, replays.summary(outcomes)
