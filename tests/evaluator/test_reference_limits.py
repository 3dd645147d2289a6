"""What code can do in the process of OSWorld's metrics, one of which evaluates the text that it is given."""

import os

import psutil
import pytest

from osw_evaluator.osworld.process import MAX_PROCESSES, MetricProcess

# The first test installs OSWorld's metrics, unless they are in the cache.
pytestmark = [pytest.mark.network, pytest.mark.timeout(900)]


def run(code, **limits):
    """Scores 1 if the code ends well."""
    with MetricProcess(**limits) as process:
        return process.score("check_gnome_favorite_apps", [f"exec({code!r}) or []", {"expected": []}], {}, {})


@pytest.mark.parametrize(
    ("code", "limits", "cause"),
    [
        ("while True: pass", {"seconds": 1}, "1 seconds"),
        ("import time; held = b'x' * 2**28; time.sleep(99)", {"memory_bytes": 2**27}, "bytes of memory"),
        (f"import os; os.system('sleep 99 & ' * {MAX_PROCESSES} + 'wait')", {}, "processes"),
        ("import os; os._exit(0)", {}, "without giving a number"),
    ],
)
def test_code_that_passes_a_limit_or_quits_leaves_no_score(code, limits, cause):
    outcome = run(code, **limits)
    assert (outcome.score, outcome.raised) == (None, False)
    assert cause in outcome.reason


def test_what_the_code_prints_is_not_taken_for_the_reply():
    assert run("""import os; os.write(1, b'{"score": 0.5}\\n')""").score == 1


@pytest.mark.parametrize("folder", ["/packages", "/", "/dev"])
def test_only_the_scratch_folder_can_be_written(folder):
    assert "Read-only" in run(f"open('{folder}/new', 'w')").reason


def test_the_services_environment_is_not_passed_on(monkeypatch):
    monkeypatch.setenv("A_SETTING", "private")
    assert run("import os; assert 'A_SETTING' not in os.environ").score == 1


def test_no_process_or_file_outlasts_the_metric():
    seconds = f"99.{os.getpid()}"
    assert (
        run(f"import subprocess; subprocess.Popen(['sleep', '{seconds}']); open('/tmp/left', 'w')").score == 1
    )
    left = [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]
    assert not psutil.wait_procs(left, timeout=30)[1]
    assert "FileNotFoundError" in run("open('/tmp/left')").reason
