"""A guest is sent what its daemon imports, and nothing else."""

import os
import shutil
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

import osw
from osw.rpc.routing import services_of
from osw.v1.routing_pb2 import SERVER_GUEST_DAEMON
from osw_deploy import definition
from osw_host.providers.shared.daemon_code import code_archive, code_digest
from tests.support.processes import run

# Imports each of the daemon's modules (the tree's worker is one), all that their functions import from osw,
# and the stubs that are named as arguments. The hook runs in the desktop's own Python, which has no osw.
IMPORT_THE_DAEMON = """
import ast, importlib, pkgutil, sys
import osw_guest
for module in pkgutil.walk_packages(osw_guest.__path__, "osw_guest."):
    if not module.name.startswith("osw_guest.hook."):
        for node in ast.walk(ast.parse(open(importlib.import_module(module.name).__file__, "rb").read())):
            if isinstance(node, ast.Import | ast.ImportFrom) and ast.unparse(node).split()[1][:4] == "osw.":
                exec(ast.unparse(node), {})
for stubs in sys.argv[1:]:
    importlib.import_module(stubs)
for name, module in sys.modules.items():
    if name.partition(".")[0] in ("osw", "osw_guest"):
        print(module.__file__)
"""
# QEMU keeps a base snapshot for as long as its image and the digest of the guest's code stay the same.
PRINT_WHAT_A_BASE_SNAPSHOT_DEPENDS_ON = """
from osw_host.providers.qemu.image import BuiltImage
from osw_host.providers.shared.daemon_code import code_digest
print(BuiltImage().id, code_digest())
"""


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """The archive that a virtual machine is sent, unpacked."""
    folder = tmp_path_factory.mktemp("lib")
    with tarfile.open(fileobj=BytesIO(code_archive())) as archive:
        archive.extraction_filter = lambda member, path: member
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def imported(sent):
    """The files of ours that the daemon imports when the archive comes first on its path."""
    stubs = [
        f"osw.v1.{Path(service.file.name).stem}_pb2_grpc" for service in services_of(SERVER_GUEST_DAEMON)
    ]
    printed = run(sys.executable, "-c", IMPORT_THE_DAEMON, *stubs, env=os.environ | {"PYTHONPATH": str(sent)})
    return set(map(Path, printed.splitlines()))


def test_what_is_sent_is_all_that_the_daemon_imports(sent, imported):
    assert sent / "osw_guest/tree/worker.py" in imported
    assert [path for path in imported if not path.is_relative_to(sent)] == []


def test_nothing_is_sent_but_that_and_the_hook(sent, imported):
    files = {path for path in sent.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert files - imported - set(sent.glob("osw_guest/hook/*.py")) == {sent / "digest"}


def test_every_file_of_the_daemon_is_sent(sent):
    source = definition.guest_sources()[Path("osw_guest/__init__.py")].parent
    files = [path.relative_to(source) for path in source.rglob("*.*") if path.suffix != ".pyc"]
    assert {file.name for file in files if not (sent / "osw_guest" / file).exists()} == {"py.typed"}


def test_the_archive_names_its_digest_so_that_an_old_snapshot_is_updated_once(sent):
    assert (sent / "digest").read_text() == code_digest()


def test_only_a_change_to_the_daemons_code_outdates_qemus_base_snapshot(tmp_path):
    copy = shutil.copytree(Path(osw.__file__).parent, tmp_path / "osw")

    def after_editing(*patterns):
        for pattern in patterns:
            files = list(copy.glob(pattern))
            assert files, pattern
            for file in files:
                file.write_bytes(file.read_bytes() + b"\n")
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return run(sys.executable, "-c", PRINT_WHAT_A_BASE_SNAPSHOT_DEPENDS_ON, env=env)

    before = after_editing()
    others = ("viewer/*.py", "viewer/static/*", "runner/*.py", "cli/*.py", "client/*.py", "v1/task_pb2.py")
    assert after_editing(*others) == before
    assert after_editing("scope.py") != before
