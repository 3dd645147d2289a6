"""The image is built once, whole or not at all, and its name follows its definition and nothing else."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from osw import PoolConfig, errors
from osw_deploy import definition
from osw_host.providers import make_provider, provider_class
from osw_host.providers.sandbox.image import Image
from osw_host.providers.shared.building import make_once, run_step
from tests.support.processes import family, living
from tests.support.waiting import eventually


def test_the_image_changes_with_its_own_parts_only(tmp_path, monkeypatch):
    original = Image().id
    monkeypatch.setattr(definition, "FOLDER", shutil.copytree(definition.FOLDER, tmp_path / "copy"))
    (definition.FOLDER / "definition.py").write_text("")
    (definition.FOLDER / "vm/install.sh").write_text("")
    assert Image().id == original
    (definition.FOLDER / "settings/chromium/setup.sh").write_text("")
    assert Image().id != original


def test_an_unknown_application_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(errors.InvalidArgumentError, match="'krita'; the image has chromium, code, files"):
        make_provider(PoolConfig(apps=("gimp", "krita")), tmp_path)


def test_a_failed_build_leaves_nothing_and_says_why(tmp_path):
    def fill(folder):
        run_step(["sh", "-c", 'touch "$0/half"; echo "E: no such package"; exit 1', str(folder)], print)

    with pytest.raises(errors.PreconditionError, match="no such package"):
        make_once(tmp_path / "image", fill, print)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


def test_ctrl_c_ends_all_that_a_build_has_started():
    started = []

    def interrupt(line):
        started.extend(family(psutil.Process(int(line.split()[-1]))))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_step(["sh", "-c", 'sleep 600 & echo "I: creating $$"; wait'], interrupt)
    assert len(started) == 2
    eventually(lambda: not living(started))


def test_many_who_want_an_image_build_it_once(tmp_path):
    builds = []

    def fill(folder):
        builds.append(folder)
        run_step(["sh", "-c", 'sleep 0.2; touch "$0/whole"', str(folder)], print)

    def want(_):
        make_once(tmp_path / "image", fill, print)
        return (tmp_path / "image/whole").exists()

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(want, range(4)))
    assert len(builds) == 1


@pytest.mark.desktop
def test_doctor_names_the_package_that_is_missing(monkeypatch, tmp_path):
    assert all(check.ok for check in provider_class("sandbox").checks(PoolConfig()) if check.required)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(errors.PreconditionError, match="apt-get install bubblewrap"):
        make_provider(PoolConfig(), tmp_path).prepare(print)


def test_a_new_desktop_does_not_have_to_scan_the_fonts(desktop):
    assert desktop.run(["fc-match", "sans"]).code == 0
    assert desktop.run(["find", ".cache/fontconfig", "-name", "*.cache-*"]).text == ""
