"""A guest can change its system with sudo. A revert undoes that, and a snapshot keeps it."""

import json
import subprocess
import zipfile

import pytest

import osw
from osw_host.providers.sandbox.ids import sudo_check
from tests.support.ctl import OSW_CTL
from tests.support.sandbox import as_root, shell, succeeds
from tests.support.tasks import make_task, output_of, save, step

pytestmark = pytest.mark.skipif(not sudo_check().ok, reason="this host cannot give a desktop sudo")

MAKE_PACKAGE = """mkdir -p hello/DEBIAN hello/usr/bin
printf '%s: %s\\n' Package hello Version 1 Architecture all Maintainer osw Description x >hello/DEBIAN/control
printf '#!/bin/sh\\necho hello\\n' >hello/usr/bin/hello; chmod 755 hello/usr/bin/hello
dpkg-deb --root-owner-group --build hello"""
CHANGE = """apt-get -qq install ./hello.deb >/dev/null; dpkg --remove tree >/dev/null
useradd --create-home charles; echo charles:secret | chpasswd; chmod 700 /home/charles
ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime
rm -r /usr/share/gimp; mkdir /usr/share/gimp; echo new >/usr/share/gimp/only"""
STATE = """hello 2>/dev/null || echo no-hello; command -v tree || echo no-tree; date +%Z
echo secret | su charles -c 'stat -c %U:%a ~' 2>/dev/null || echo no-charles; ls /usr/share/gimp"""


def test_sudo_wants_the_password(desktop):
    assert not succeeds(desktop, "echo wrong | sudo -S true")
    assert not succeeds(desktop, "sudo -n true || touch /etc/mine || cat /etc/shadow")
    assert shell(desktop, as_root("id -un")) == "root"


def test_a_snapshot_keeps_changes_to_the_system_and_a_revert_undoes_them(desktop):
    original = shell(desktop, STATE).split()
    assert original == ["no-hello", "/usr/bin/tree", "HKT", "no-charles", "2.0"]
    shell(desktop, f"{MAKE_PACKAGE}\n{as_root(CHANGE)}")
    changed = shell(desktop, STATE).split()
    assert changed == ["hello", "no-tree", "JST", "charles:700", "only"]
    desktop.create_snapshot("changed-system")
    try:
        desktop.revert("init_state")
        assert shell(desktop, STATE).split() == original
        desktop.revert("changed-system")
        assert shell(desktop, STATE).split() == changed
        assert shell(desktop, as_root("dpkg --remove hello >/dev/null; stat -c %U /home/user")) == "user"
    finally:
        desktop.delete_snapshot("changed-system")


def test_a_server_can_listen_on_a_low_port(desktop):
    assert succeeds(desktop, as_root("python -c 'import socket; socket.create_server((\"127.0.0.1\", 80))'"))


def wheel(path):
    info = "mine-1.0.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mine.py", "print('done', end='')")
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.mark.parametrize(
    "command",
    [
        "pip install mine-1.0-py3-none-any.whl",
        "echo {CLIENT_PASSWORD} | sudo -S pip install --no-index --find-links . mine",
    ],
)
def test_a_setup_installs_a_python_package_without_a_network(desktop, tmp_path, command):
    wheel(tmp_path / (name := "mine-1.0-py3-none-any.whl"))
    upload = step("upload_file", files=[{"local_path": name, "path": f"/home/user/{name}"}])
    task = make_task(upload, step("execute", command=command, shell=True), result=output_of("python -m mine"))
    episode = desktop.start(osw.load_task(save(tmp_path / "task.json", task)))
    assert (episode.verdict, episode.failed_commands) == (None, 0)
    assert episode.finish().score == 1


def test_what_osworlds_setups_install_is_already_there(desktop):
    shell(desktop, as_root("apt-get update; apt-get install expect jq sysstat unzip xsel; pip install pysrt"))
    assert succeeds(desktop, "pip install PyMuPDF pygame")


def test_an_agent_that_removes_a_program_which_the_check_runs_scores_0(desktop, tmp_path):
    # The function keeps osw from seeing beforehand which programs the command needs.
    task = make_task(result=output_of("show() { jq -jn '\"done\"'; }; show"))
    episode = desktop.start(osw.load_task(save(tmp_path / "task.json", task)))
    shell(desktop, as_root("rm /usr/bin/jq"))
    verdict = episode.finish()
    assert verdict.score == 0
    assert "jq" in verdict.reason


def test_no_program_or_library_differs_from_its_package(desktop):
    # The image leaves out manuals and translations, which dpkg reports as missing.
    script = 'dpkg --verify | awk \'$1 != "missing" && $2 != "c" {print $NF}\' | xargs -r file'
    changed = shell(desktop, as_root(script)).splitlines()
    assert [line for line in changed if "ELF" in line or "executable" in line] == []


def test_a_host_that_cannot_give_sudo_gets_a_desktop_and_the_reason(own_ctl, tmp_path):
    def ctl(*arguments):
        command = ["setpriv", "--no-new-privs", OSW_CTL, *map(str, arguments)]
        return subprocess.run(command, env=own_ctl.env, capture_output=True, text=True, check=False)

    doctor = ctl("doctor")
    assert (doctor.returncode, "no_new_privs" in doctor.stdout) == (0, True)
    save(tmp_path / "plain.json", make_task(id="plain", result=output_of("printf done")))
    save(tmp_path / "sudo.json", make_task(step("execute", command="sudo true"), id="sudo"))
    run = ctl("run", *tmp_path.glob("*.json"), "--agent", "noop", "--out", tmp_path / "out", "--json")
    episodes = {each["task_id"]: each for each in json.loads(run.stdout)["episodes"]}
    assert episodes["plain"]["score"] == 1
    assert episodes["sudo"]["status"] == "unsupported"
    assert "osw-ctl doctor" in episodes["sudo"]["reason"]
    script = "id -un; touch kept; touch /etc/mine /run/lock/mine; ls /etc/mine; pgrep -c gnome-shell"
    assert ctl("up", "--session", "ubuntu").returncode == 0
    assert ctl("exec", "--", "sh", "-c", script).stdout.split() == ["user", "1"]
    assert [
        ctl(*each).returncode for each in (["snapshot", "create", "a"], ["revert", "--snapshot", "a"])
    ] == [0, 0]
    assert ctl("exec", "--", "stat", "-c", "%U", "kept").stdout == "user\n"
