"""A process that runs metrics one at a time, with limits on time and memory. `pool.py` starts it."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import traceback
import warnings
from contextlib import suppress

from osw.errors import InternalError, LimitError
from osw_evaluator.judgement import TaskError, UnsupportedError
from osw_evaluator.vocabulary.plugins import load_vocabulary

_PR_SET_PDEATHSIG = 1


def main(parent: int, seconds: float, memory: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            return
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (memory if hard < 0 else min(memory, hard), hard))
    # Move the pipes aside, so that a metric that prints or reads cannot disturb them.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    with suppress(TaskError):
        load_vocabulary()
    while jobs.peek(1):
        name, function, arguments = pickle.load(jobs)
        # This watchdog needs no interpreter lock, so it also ends a regular expression or a C library.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            load_vocabulary()
            reply = function(*arguments)
        except (TaskError, UnsupportedError) as error:
            reply = error
        except MemoryError:
            reply = LimitError(f"{name} needed more than its limit of {memory // 2**20:,} MiB of memory.")
        except Exception as error:
            traceback.print_exc()
            cause = f"{type(error).__name__}: {str(error)[:300]}"
            reply = InternalError(f"{name} failed ({cause}); the evaluator's log has the trace.")
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
