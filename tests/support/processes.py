"""The processes that a test and its own services started."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil


def run(*command, **options):
    """What a program that must succeed prints."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not done.returncode, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def host_process(ctl):
    return psutil.Process(ctl.json("status")["pid"])


def family(process):
    return [process, *process.children(recursive=True)]


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def descendants(process, word):
    """Those with `word` among their first arguments."""
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if any(word in argument for argument in child.cmdline()[:4]):
                found.append(child)
    return found


@contextmanager
def load(spinners_a_core):
    """Keep every core busy. Linux shares time out by session, so each spinner has its own."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    spinners = [
        subprocess.Popen([sys.executable, "-c", spin], start_new_session=True)
        for _ in range(spinners_a_core * len(os.sched_getaffinity(0)))
    ]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
        codes = [spinner.wait() for spinner in spinners]
    assert max(codes) < 0, "the load ended early"
