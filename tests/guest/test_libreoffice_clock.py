"""Steps skip an idle LibreOffice's timers, and nothing else comes of that."""

import io
import re
import time
import zipfile
from contextlib import suppress

import pytest

import osw
from osw import actions
from osw.scope import wait_for
from tests.support import walkabout
from tests.support.staleness import SCREEN, differences

LEAD = "/dev/shm/osw-clock-1000.lead"
PROFILE = "/home/user/.config/libreoffice/4/user/registrymodifications.xcu"


@pytest.fixture(scope="module")
def calc(shared_desktop):
    walkabout.open_workbook(shared_desktop)
    assert shared_desktop.settle(120)
    return shared_desktop


def shell(desktop, command):
    done = desktop.run(["bash", "-c", command])
    assert done.code == 0, done.stderr
    return done.text.strip()


def has_libfaketime(desktop):
    return "libfaketime" in shell(desktop, "grep -o 'lib[a-z]*' /proc/$(pidof soffice.bin)/maps | sort -u")


def shown_after(desktop, *keys):
    nodes = desktop.step(*map(actions.press, keys), observe=osw.observing(tree=True)).observation.tree.nodes
    return " ".join(f"{node.name} {node.text}" for node in nodes)


def assert_steps_include_the_status_bar(desktop):
    assert "Sum: 1" in shown_after(desktop, "ctrl+home", "right")
    assert "Sum: 3" in shown_after(desktop, "shift+down")
    assert "Sum: 6" in shown_after(desktop, "shift+down")


def test_a_step_moves_the_clock_and_puts_it_back(calc):
    before = shell(calc, f"stat -c %y {LEAD}")
    assert_steps_include_the_status_bar(calc)
    assert shell(calc, f"stat -c %y {LEAD}") != before
    assert float(calc.read(LEAD)) == 0


def test_a_step_includes_a_dialogs_late_response(calc):
    assert "Format Cells" in shown_after(calc, "ctrl+1")
    assert "Format Cells" not in shown_after(calc, "enter")


def test_a_document_sees_the_real_time_after_many_steps(calc):
    calc.step(actions.press("ctrl+home"))
    for key in ["down", "up"] * 5:
        calc.step(actions.press(key))
    before = time.time()
    calc.step(actions.type_text("=ROUND((NOW()-DATE(1970;1;1))*86400;0)&T(0)\n"))
    after = time.time()
    calc.step(actions.press("up"), actions.press("ctrl+c"))
    zone = int(shell(calc, "python -c 'import time; print(time.localtime().tm_gmtoff)'"))
    assert before - 1 <= int(calc.clipboard()) - zone <= after + 1


def test_a_changed_setting_reaches_the_disk_while_libreoffice_runs(calc):
    """A thread writes it after a timed wait, of the kind that a shifted monotonic clock can make endless."""
    assert b"IsSpellAuto" not in calc.read(PROFILE)
    calc.step(actions.press("shift+f7"))
    assert wait_for(lambda: b"IsSpellAuto" in calc.read(PROFILE), 60, 0.2)


def test_a_program_that_libreoffice_starts_does_not_get_libfaketime(calc):
    inherited = "xargs -0 -a /proc/$(pidof soffice.bin)/environ sh -c 'env \"$@\" cat /proc/self/maps' -"
    done = calc.run(["bash", "-c", inherited], max_output=2**20)
    assert (done.code, done.stderr) == (0, b"")
    assert "libdl" in done.text
    assert "faketime" not in done.text


@pytest.mark.parametrize("damage", [f"rm {LEAD}", f"rm {LEAD}; mkdir {LEAD}"], ids=["deleted", "unwritable"])
def test_steps_settle_whatever_becomes_of_the_clocks_file(calc, damage):
    shell(calc, damage)
    try:
        assert_steps_include_the_status_bar(calc)
    finally:
        shell(calc, f"rm -rf {LEAD}")


def test_a_new_daemon_puts_back_a_clock_that_was_left_ahead(calc):
    shell(calc, f"echo +1 > {LEAD}.new; mv {LEAD}.new {LEAD}")
    with suppress(osw.errors.UnavailableError):
        calc.run(["pkill", "-KILL", "-x", "osw-guest"])

    def is_put_back():
        with suppress(osw.errors.UnavailableError):
            return float(calc.read(LEAD)) == 0

    assert wait_for(is_put_back, 60, 0.2)
    assert_steps_include_the_status_bar(calc)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "command",
    [
        "libreoffice --calc",
        "localc",
        "/usr/lib/libreoffice/program/soffice --calc",
        "gio launch /usr/share/applications/libreoffice-calc.desktop",
    ],
)
def test_every_way_of_starting_libreoffice_gives_it_the_clock(desktop, command):
    desktop.launch(command.split())
    desktop.wait_for_window("LibreOffice Calc", wait=120)
    assert has_libfaketime(desktop)


def test_a_conversion_works_beside_a_libreoffice_that_has_the_clock(calc):
    options = "-env:UserInstallation=file:///tmp/profile --headless --convert-to csv --outdir /tmp"
    shell(calc, f"soffice {options} {walkabout.FOLDER}/orders.xlsx")
    assert len(calc.read("/tmp/orders.csv").splitlines()) == 300


def test_a_blinking_selection_does_not_hold_a_step_up(desktop):
    walkabout.open_slides(desktop)
    assert desktop.settle(120)
    assert desktop.step(actions.click(500, 420)).observation.settled


def played(client, session, application, steps, *, real_timers):
    """The screenshots of steps that follow each other at once, and the parts of the file that is saved."""
    with client.lease(pool=client.pool(osw.PoolConfig(session=session))) as desktop:
        if real_timers:
            walkabout.start_libreoffice_with_real_timers(desktop)
        strides = walkabout.walkabout(desktop, steps, seed=3, applications=[application])
        assert has_libfaketime(desktop) != real_timers
        shots = [(each.label, desktop.step(*each.actions, observe=SCREEN).observation) for each in strides]
        desktop.step(actions.press("escape", count=2))
        desktop.step(actions.press("ctrl+s"))
        assert desktop.settle(120)
        path = shell(desktop, f"ls {walkabout.FOLDER}/*.????")
        with zipfile.ZipFile(io.BytesIO(desktop.read(path))) as saved:
            # The properties hold the time of saving, and Impress gives each field a random id.
            names = [name for name in saved.namelist() if "docProps" not in name]
            return shots, {name: re.sub(rb'<a:fld id="[^"]*"', b"", saved.read(name)) for name in names}


@pytest.mark.parametrize(
    ("session", "application", "steps"),
    [
        ("light", "Calc", 6),
        *(
            pytest.param(session, application, 40, marks=[pytest.mark.sweep, pytest.mark.timeout(900)])
            for session in ("light", "ubuntu")
            for application in walkabout.OFFICE
        ),
    ],
)
def test_skipping_changes_neither_the_screen_nor_the_saved_file(client, session, application, steps):
    shots, parts = played(client, session, application, steps, real_timers=False)
    real_shots, real_parts = played(client, session, application, steps, real_timers=True)
    different = [
        (number, label, boxes[:3])
        for number, ((label, ours), (_, real)) in enumerate(zip(shots, real_shots, strict=True))
        # The frame of a text box blinks, so two pictures of it need not agree.
        if "in a box" not in label and (boxes := differences(ours.screenshot, real.screenshot))
    ]
    assert not different
    assert parts == real_parts
