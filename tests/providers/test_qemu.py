"""A real guest in QEMU, whose daemon the real installer put under systemd."""

import json
import os
import stat
import subprocess
from contextlib import closing

import psutil
import pytest

from osw import actions
from osw.frames import watch_frames
from osw.local import pools
from osw.scope import time_limit, wait_for
from osw.tasks.discovery import EXAMPLES
from osw_host.providers.shared.daemon_code import DAEMON_PORT, code_digest
from tests.support import tasks
from tests.support.ctl import OSW_CTL
from tests.support.network import PUBLIC, Lab, require_lab
from tests.support.processes import living

# Whichever test comes first builds and boots the image.
pytestmark = pytest.mark.timeout(1800)

NOTE = "/home/user/note.txt"


@pytest.fixture
def main(qemu):
    desktop = qemu.client.desktop()
    desktop.revert()
    return desktop


@pytest.fixture(scope="module")
def earlier(qemu):
    """A snapshot that must outlive whatever happens to later ones."""
    desktop = qemu.client.desktop()
    desktop.revert()
    desktop.write(NOTE, "earlier")
    return desktop.create_snapshot("earlier").name


def test_the_daemon_runs_under_systemd_and_the_guest_is_as_tasks_expect(main):
    assert "osw-guest.service" in main.run(["cat", "/proc/self/cgroup"]).text
    assert main.run(["systemctl", "--failed", "--no-legend"]).text == ""
    assert main.run(["sudo", "-S", "id", "-u"], stdin=b"password\n").text == "0\n"
    assert main.run(["which", "python", "wmctrl", "socat", "ffmpeg", "jq", "vmtoolsd"]).code == 0
    assert "CapAmb:\t0000000000000000" in main.run(["cat", "/proc/self/status"]).text


def test_only_this_user_reaches_the_daemon_and_the_guest_has_no_way_out(qemu, main):
    (process,) = qemu.qemus()
    assert DAEMON_PORT not in [
        each.laddr.port for each in psutil.net_connections() if each.pid == process.pid
    ]
    (sockets,) = qemu.ctl.home.glob("qemu/*/*/sockets")
    assert stat.S_IMODE(sockets.stat().st_mode) == 0o700
    with open(f"/proc/{process.pid}/net/dev") as interfaces:  # noqa: PTH123
        assert [line.split(":")[0].strip() for line in interfaces if ":" in line] == ["lo"]


def test_the_writer_example_is_solved_and_scored(qemu, tmp_path):
    qemu.client.stop()
    task = EXAMPLES / "libreoffice_writer" / "remove-highlights.json"
    (episode,) = qemu.ctl.json("run", task, "--agent", "solution", "--out", tmp_path)["episodes"]
    assert (episode["status"], episode["score"]) == ("scored", 1), episode["reason"]


def test_an_episode_branches_from_a_snapshot_and_is_not_scored_once_qemu_is_killed(qemu, main):
    with qemu.client.lease(main.name) as lease:
        episode = lease.start(tasks.load())
        episode.step(actions.pyautogui(tasks.SOLVE))
        lease.create_snapshot("branch")
        lease.write(tasks.MARK, "spoilt")
        lease.revert("branch")
        assert episode.finish().score == 1
        lease.delete_snapshot("branch")

        episode = lease.start(tasks.load())
        episode.step()
        (process,) = qemu.qemus()
        process.kill()
        assert episode.finish().status == "infra_error"


def test_unsaved_text_comes_back_and_an_open_stream_carries_on(qemu, main):
    def shows(text):
        return any(node.text == text for node in main.tree(fresh=True).nodes)

    main.launch(["mousepad"], wait=120)
    main.settle(30)
    main.act(actions.type_text("never saved"))
    assert wait_for(lambda: shows("never saved"), 60, 0.5)
    qemu.ctl("snapshot", "create", "unsaved")
    main.run(["pkill", "-KILL", "mousepad"])
    assert wait_for(lambda: not main.windows(), 60, 0.2)

    with time_limit(120), closing(watch_frames(main)) as frames:
        closed = next(frames)
        epoch = qemu.ctl.json("revert", "--snapshot", "unsaved")["epoch"]
        back = next(frame for frame in frames if frame.epoch != closed.epoch)
    assert (back.epoch, back.key_frame) == (epoch, True)
    assert back.picture != closed.picture
    assert shows("never saved")


@pytest.mark.sweep
def test_a_snapshot_with_an_older_daemon_gets_todays(qemu, main):
    sleeper = main.launch(["sleep", "4321"])
    main.write("/run/osw/code-digest", "older")
    main.create_snapshot("older")
    (record,) = qemu.ctl.home.glob("snapshots/*/older/snapshot.json")
    record.write_text(record.read_text().replace(code_digest(), "older"))
    main.revert("older")
    assert main.read("/run/osw/code-digest").decode() == code_digest()
    assert main.run(["kill", "-0", str(sleeper)]).code == 0
    main.delete_snapshot("older")


@pytest.mark.sweep
def test_two_desktops_start_from_one_snapshot_and_the_image_is_never_written(qemu, main, earlier):
    record = json.loads(next(qemu.ctl.home.glob(f"snapshots/*/{earlier}/snapshot.json")).read_text())
    second = qemu.client.start("second")
    try:
        for desktop in (main, second):
            desktop.revert(earlier)
            desktop.run(["sh", "-c", f"echo -n ' and {desktop.name}' >>{NOTE}; sync"])
        assert (main.read(NOTE), second.read(NOTE)) == (b"earlier and ", b"earlier and second")
        opened = [file for process in qemu.qemus() for file in process.open_files()]
        assert {file.mode for file in opened if file.path == record["hardware"]["image"]} == {"r"}
    finally:
        qemu.client.stop("second")


@pytest.mark.sweep
def test_what_the_guest_wrote_to_its_disk_is_in_a_snapshot_whose_parent_is_gone(main):
    drop_caches = ["sudo", "-S", "sh", "-c", "sync; echo 1 >/proc/sys/vm/drop_caches"]
    for name in ("parent", "child"):
        main.write(f"/home/user/{name}", name * 10_000)
        main.run(["sync"])
        main.create_snapshot(name)
        main.revert(name)
    main.delete_snapshot("parent")
    main.revert("child")
    assert main.run(drop_caches, stdin=b"password\n").code == 0
    assert (
        main.read("/home/user/parent") + main.read("/home/user/child")
        == b"parent" * 10_000 + b"child" * 10_000
    )
    main.delete_snapshot("child")


def test_a_kill_in_the_middle_of_a_snapshot_leaves_the_earlier_ones_and_no_qemu(qemu, earlier, main):
    names, (process,) = [each.name for each in main.snapshots()], qemu.qemus()
    (sockets,) = (link.readlink() for link in qemu.ctl.home.glob("qemu/*/*/sockets"))
    # A QEMU that is stopped holds the save at its first step, however slowly this test runs.
    process.suspend()
    with qemu.ctl.start("snapshot", "create", "interrupted", stderr=subprocess.DEVNULL) as create:
        assert wait_for(lambda: list(qemu.ctl.home.glob("snapshots/*/.*.osw-partial/memory")), 60)
        qemu.kill_controller()
    assert create.returncode
    assert wait_for(lambda: not living([process]), 30)

    desktop = qemu.client.desktop()
    assert [each.name for each in desktop.snapshots()] == names
    desktop.revert(earlier)
    assert desktop.read(NOTE) == b"earlier"
    assert not list(qemu.ctl.home.glob("snapshots/*/.*.osw-partial")) and not sockets.exists()


@pytest.fixture
def small_disk(qemu, earlier, tmp_path):
    """The same home, copied to a disk with 100 MB free that only the host controller sees."""
    qemu.down()
    needed = sum(path.stat().st_size for path in qemu.ctl.home.glob("snapshots/*/[ei]*/*")) + 100 * 2**20
    script = """
        mount -t tmpfs -o "size=$1" disk "$2" && mkdir "$2/snapshots" && cp -r "$3/pools" "$2" &&
        cp -r --parents snapshots/*/.key snapshots/*/init_state snapshots/*/earlier "$2" && echo ready && cat
    """
    own_user = ["--map-root-user"] if os.geteuid() else []
    command = [
        "unshare",
        *own_user,
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        str(needed),
        tmp_path,
        qemu.ctl.home,
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=qemu.ctl.home
    ) as holder:
        assert holder.stdout.readline() == b"ready\n"
        enter = ["nsenter", f"--target={holder.pid}", *(["--user", "--preserve-credentials"] * len(own_user))]

        def ctl(*arguments):
            environment = {**qemu.ctl.env, "OSW_HOME": str(tmp_path)}
            words = [*enter, "--mount", OSW_CTL, *arguments]
            return subprocess.run(words, env=environment, capture_output=True, text=True, check=False)

        yield ctl
        ctl("down", "--force")


def test_a_full_disk_fails_the_snapshot_and_harms_neither_the_desktop_nor_earlier_ones(small_disk, earlier):
    ctl = small_disk
    assert ctl("exec", "--", "sh", "-c", f"echo -n unsaved >{NOTE}").returncode == 0
    failed = ctl("snapshot", "create", "too-large")
    assert failed.returncode and "disk is full" in failed.stderr
    assert ctl("exec", "--", "cat", NOTE).stdout == "unsaved"
    assert "too-large" not in ctl("snapshot", "list").stdout
    assert ctl("revert", "--snapshot", earlier).returncode == 0
    assert ctl("exec", "--", "cat", NOTE).stdout == "earlier"


@pytest.mark.sweep
def test_an_outbound_guest_reaches_public_addresses_only(qemu):
    """It dials only the servers of the closed namespaces that the lab makes."""
    require_lab()
    qemu.down()
    lab = Lab(qemu.ctl.home.parent)
    try:
        assert lab.reached("--provider", "qemu", "--network", "outbound") == {PUBLIC}
    finally:
        lab.close()
        with qemu.entered():
            pools.register(qemu.config, default=True)
