"""Make LibreOffice bring its toolbars and status bar up to date 20 ms after an action, not 300 ms after.

A step can end only once they have been repainted. The delays (those of SfxBindings) are constants with no
setting, so they are changed in the library's x86-64 code. A build in which they are not exactly where they
are expected is left as it is. A changed library ends in MARK, by which the guest daemon knows it.
"""

import ctypes
import re
import struct
import sys
from pathlib import Path

MARK = b"hastened by osw\n"
SET_TIMEOUT = "_ZN5Timer10SetTimeoutEm"
TIME_SINCE_INPUT = "_ZN11Application20GetLastInputIntervalEv"
FUNCTION_BYTES = 1024

# In each, `delay` is a constant in milliseconds, and `call` the distance to the function that is called.
FIRST_DELAY = rb"\xbe(?P<delay>\x2c\x01\0\0)[^\xe8]{0,12}\xe8(?P<call>....)"
SLICE_DELAY = rb"\xbe(?P<delay>\x14\0\0\0)[^\xe8]{0,12}\xe8(?P<call>....)"
INPUT_DELAY = rb"\xe8(?P<call>....)[^\xe8]{0,12}\x48\x3d(?P<delay>\xc7\0\0\0)"


def delays(code: bytes, pattern: bytes, callee: int) -> list[int]:
    """Where the constants are that stand beside a call of the function at `callee`."""
    found = re.finditer(pattern, code, re.DOTALL)
    return [
        each.start("delay")
        for each in found
        if each.end("call") + int.from_bytes(each["call"], "little", signed=True) == callee
    ]


def hastened(path: Path) -> bytes | None:
    library = ctypes.CDLL(str(path))
    base = ctypes.c_size_t.from_address(library._handle).value
    set_timeout, time_since_input = (
        (ctypes.cast(library[name], ctypes.c_void_p).value or 0) - base
        for name in (SET_TIMEOUT, TIME_SINCE_INPUT)
    )
    code = path.read_bytes()
    firsts, inputs = delays(code, FIRST_DELAY, set_timeout), delays(code, INPUT_DELAY, time_since_input)
    slices = [
        place
        for place in delays(code, SLICE_DELAY, set_timeout)
        if any(0 < place - start < FUNCTION_BYTES for start in inputs)
    ]
    if (len(firsts), len(inputs), len(slices)) != (6, 1, 2):
        return None
    changed = bytearray(code + MARK)
    for places, milliseconds in ((firsts, 20), (inputs, 19), (slices, 2)):
        for place in places:
            struct.pack_into("<I", changed, place, milliseconds)
    return bytes(changed)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    if code := hastened(path):
        changed = path.with_suffix(".new")
        changed.write_bytes(code)
        changed.replace(path)
