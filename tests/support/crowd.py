"""Making this machine a crowded one."""

import os
import subprocess
from contextlib import contextmanager

CORES = len(os.sched_getaffinity(0))
# It ends by itself if the tests are killed.
_BUSY_LOOP = ["sh", "-c", "while kill -0 $PPID; do :; done"]


@contextmanager
def crowded(load=0):
    """Keep every core busy during the block, and add what the load average lacks of `load`."""
    count = max(CORES, round(load - os.getloadavg()[0]))
    # Linux shares the cores out among sessions, so loops in one session would count as one.
    loops = [subprocess.Popen(_BUSY_LOOP, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        print(f"The load average was {os.getloadavg()[0]:.0f}, on {CORES} cores.")
        for loop in loops:
            loop.kill()
            loop.wait()
