"""`osw-ctl provision --vmx`, on the host's side. The stand-in's guest only plays the installer's part."""

import stat
import tarfile

import pytest

from osw.local.pools import PoolConfig
from osw.rpc.tokens import digest
from osw_host.providers.vmware.key_file import load_key_file
from tests.providers.rig import Rig
from tests.providers.stand_in.machine import Machine

PASSWORD = "it's $ecret"


@pytest.fixture
def vmx(stand_in, tmp_path):
    """Like OSWorld's published machine: no daemon, and a snapshot `init_state`."""
    vmx = stand_in.new_machine(tmp_path / "Ubuntu 0", provisioned=False, password=PASSWORD)
    with Machine.opened(vmx) as machine:
        machine.add_snapshot("init_state", live=True)
    return vmx


@pytest.fixture
def ctl(stand_in, vmx, tmp_path):
    with Rig(tmp_path / "home", PoolConfig("vmware", str(vmx)), OSW_VMRUN=str(stand_in.program)) as rig:
        yield rig.ctl


def test_provisioning_adds_a_base_that_any_home_can_use_and_touches_no_snapshot(ctl, stand_in, vmx, tmp_path):
    assert "osw-ctl provision" in ctl("revert", check=False).stderr
    original = stand_in.state(vmx)["snapshots"]
    tools = ["The VMware Tools are not running in the virtual machine"]
    stand_in.set_faults(errors={"CopyFileFromHostToGuest": tools})

    done = ctl("provision", "--vmx", vmx, "--password", PASSWORD, "--app", "gimp,VLC")

    snapshots = stand_in.state(vmx)["snapshots"]
    assert snapshots[:1] == original
    assert [(each["name"], each["live"]) for each in snapshots[1:]] == [
        ("osw_before_1", False),
        ("osw_base_off", False),
        ("osw_base", True),
    ]
    assert stat.S_IMODE(vmx.with_suffix(".osw").stat().st_mode) == 0o600
    logs = "".join(path.read_text() for path in (ctl.home / "logs").iterdir())
    assert "ecret" not in done.stdout + done.stderr + logs
    with Rig(tmp_path / "other", PoolConfig("vmware", str(vmx)), **ctl.extra_env) as other:
        assert other.client.desktop().revert().snapshot == "osw_base"
        assert b"user gimp,vlc" in other.client.desktop().read("/home/user/run")
        assert other.client.desktop().run(["grep", "-rq", "ecret", "/var/tmp"]).code == 1
        assert "no daemon" in other.ctl("revert", "--snapshot", "init_state", check=False).stderr


def test_a_wrong_password_is_named_as_the_cause_and_not_shown(ctl, stand_in, vmx):
    failed = ctl("provision", "--vmx", vmx, "--as-is", "--password", "not-this-one", check=False)
    assert "Invalid user name or password" in failed.stderr and "--password" in failed.stderr
    assert "not-this-one" not in failed.stderr
    assert load_key_file(vmx) is None and not stand_in.calls("snapshot")


def test_the_installer_for_use_by_hand_holds_the_keys_digest_and_no_secret(ctl, stand_in, vmx, tmp_path):
    ctl("provision", "--vmx", vmx, "--password", PASSWORD, "--installer", tmp_path / "installer.tar")
    key, data = load_key_file(vmx).key, (tmp_path / "installer.tar").read_bytes()
    with tarfile.open(tmp_path / "installer.tar") as tar:
        assert tar.extractfile("./key-digest").read().decode() == digest(key)
        assert {"./run", "./install.sh", "./vm/install.sh", "./code.tar"} <= set(tar.getnames())
    assert key.encode() not in data and PASSWORD.encode() not in data
    assert not stand_in.calls()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--app", "emacs"], "no application 'emacs'"),
        (["--user", "x; reboot"], "cannot be the desktop's user"),
        (["--snapshot", "missing"], "has no snapshot 'missing'"),
    ],
)
def test_bad_options_are_refused_before_the_machine_is_touched(ctl, stand_in, vmx, options, cause):
    assert cause in ctl("provision", "--vmx", vmx, *options, check=False).stderr
    assert stand_in.calls() == stand_in.calls("list")
