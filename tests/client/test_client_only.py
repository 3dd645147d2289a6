"""The command line imports the host controller only when it needs it, and says so if it cannot."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.quick

HOST_PACKAGES = ("psutil", "grpc_health", "grpc_reflection")


def ctl_without(packages, home, *arguments):
    """Run osw-ctl in a Python in which importing any of `packages` fails."""
    source = f"import sys; sys.modules |= dict.fromkeys({packages}); from osw.cli.main import main; main()"
    env = {name: value for name, value in os.environ.items() if not name.startswith("OSW_")}
    command = [sys.executable, "-c", source, *map(str, arguments)]
    return subprocess.run(command, env=env | {"OSW_HOME": str(home)}, capture_output=True, text=True)


def test_the_list_of_commands_needs_no_library(tmp_path):
    assert "doctor" in ctl_without(("osw_host", "grpc", "typer"), tmp_path, "--help").stdout


def test_up_says_that_only_the_client_is_installed(tmp_path):
    assert "Only the client is installed" in ctl_without(HOST_PACKAGES, tmp_path, "up").stderr


def test_doctor_names_the_extra_to_install(tmp_path):
    done = ctl_without(HOST_PACKAGES, tmp_path, "doctor")
    assert done.returncode == 1
    assert "Install osw[local]" in done.stdout


def test_provision_names_the_missing_package(tmp_path):
    (tmp_path / "a.vmx").touch()
    done = ctl_without(HOST_PACKAGES, tmp_path, "provision", "--vmx", tmp_path / "a.vmx", "--json")
    assert "`provision` needs the package" in json.loads(done.stdout)["error"]
