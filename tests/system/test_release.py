"""What release 0.1.0 stored still opens. test_manual.py runs that release's manual.

The files are in release-0.1.0/, where make.sh says how they were made. Of a QEMU snapshot there is only the
description, since its disk and memory are too large to commit.
"""

import json
import shutil
from pathlib import Path

import httpx
import pytest

import osw
from osw.local import pools
from osw.viewer import serve_in_background
from osw_host.providers import make_provider
from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.qemu.store import open_store
from tests.support.sandbox import shell, titles

STORED = Path(__file__).with_name("release-0.1.0")
POOL = "sandbox-36f5bd"
SCORES = {
    "solved": {"libreoffice_calc/order-totals": 1, "os/archive-logs": 1},
    "idle": {"libreoffice_calc/order-totals": 0},
}


@pytest.fixture(params=SCORES)
def released_run(request, tmp_path):
    return shutil.copytree(STORED / "runs" / request.param, tmp_path / request.param)


def restricted(new, old):
    """`new` without the keys that `old` lacks, at every depth."""
    return {key: restricted(new[key], old[key]) for key in old} if isinstance(old, dict) else new


def test_a_released_run_is_reported_as_the_release_reported_it(ctl, released_run):
    then = json.loads((STORED / "runs" / f"{released_run.name}.report.json").read_bytes())
    assert restricted(ctl.json("report", released_run), then) == then


def test_a_released_run_is_rescored_to_the_same_scores(ctl, released_run):
    episodes = ctl.json("rescore", released_run)["episodes"]
    scores = {
        Path(each["evidence"]).parent.relative_to(released_run).as_posix(): each["score"] for each in episodes
    }
    assert scores == SCORES[released_run.name]


def test_the_viewer_serves_every_step_and_file_of_a_released_run(client, released_run):
    with serve_in_background(client, runs=[released_run]) as url:
        base, token = url.removesuffix("&run=0").split("#token=")

        def get(route, **query):
            options = {"params": {"run": 0, **query}, "headers": {"authorization": f"Bearer {token}"}}
            return httpx.get(f"{base}api/{route}", **options, timeout=90, trust_env=False).raise_for_status()

        scores = {row["path"]: row["score"] for row in get("run").json()["rows"]}
        assert scores == SCORES[released_run.name]
        for path, score in scores.items():
            episode = get("episode", episode=path).json()
            (check,) = episode["checks"]
            assert (check["verdict"]["score"], episode["notes"]) == (score, [])
            shown = [
                episode["first_screenshot"],
                *(step["screenshot_file"] for step in episode["trajectory"]),
            ]
            assert shown == sorted(file.name for file in (released_run / path).glob("*.png"))
            for name in shown:
                assert get("screenshot", episode=path, name=name).content.startswith(b"\x89PNG")
            if path.startswith("libreoffice_calc"):
                for (name,) in (side["files"] for side in check["sides"]):
                    assert "Orders" in get("preview", episode=path, name=name).json()["text"]


@pytest.fixture
def released_home(tmp_path, monkeypatch):
    """It is this process's home, and that of `own_ctl`."""
    home = shutil.copytree(STORED / "home", tmp_path / "home", dirs_exist_ok=True)
    monkeypatch.setenv("OSW_HOME", str(home))
    return home


def test_a_released_pool_keeps_its_name_and_settings_and_stays_the_default(released_home):
    config = pools.load(pools.default_name())
    assert (config, config.name) == (osw.PoolConfig(screen=(640, 480), memory_mb=2048), POOL)


def test_a_released_sandbox_snapshot_is_restored_in_its_pool(own_ctl, released_home):
    own_ctl("revert", "--snapshot", "kept")
    with osw.connect() as client:
        desktop = client.desktop()
        assert [(each.pool, each.snapshot) for each in client.status().desktops] == [(POOL, "kept")]
        assert desktop.info().screen.width == 640
        kept = shell(desktop, "cd Documents/kept; test -d empty; readlink link; cat link; ./script")
        assert kept.splitlines() == ["note.txt", "Written with osw 0.1.0.", "ran"]
        assert any("note.txt" in title for title in titles(desktop))


def test_a_released_qemu_snapshots_description_is_read_whole(released_home):
    _, listed = make_provider(osw.PoolConfig("qemu"), released_home).snapshots()
    assert (listed.name, listed.parent, listed.launch) == ("browser", "init_state", ["google-chrome"])
    assert (listed.live, listed.problem) == (True, "")
    record = open_store(released_home / "snapshots/qemu").get("browser")
    assert record.hardware == Hardware(
        "/vms/disk.qcow2", "0123456789ab", "pc-q35-7.2", False, 2, 4096, 1920, 1080, ""
    )
    assert record.code == "digest"
