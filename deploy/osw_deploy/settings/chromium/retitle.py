"""Make Chromium's window titles end in "Google Chrome", by which tasks find them.

The titles are in a .pak file of version 5: a header, a table of (id, offset), aliases, then the texts.
"""

import struct
import sys
from itertools import pairwise
from pathlib import Path

HEADER = struct.Struct("<IB3xHH")
ENTRY = struct.Struct("<HI")


def retitle(pak: bytes) -> bytes:
    version, _, count, _ = HEADER.unpack_from(pak)
    if version != 5:
        sys.exit(f"Chromium's texts are in format {version}, which is new to osw; upgrade osw.")
    table_end = HEADER.size + (count + 1) * ENTRY.size
    entries = list(ENTRY.iter_unpack(pak[HEADER.size : table_end]))
    start = entries[0][1]
    table, texts = bytearray(), bytearray()
    for (number, begin), (_, end) in pairwise(entries):
        table += ENTRY.pack(number, start + len(texts))
        texts += pak[begin:end].replace(b"$1 - Chromium", b"$1 - Google Chrome")
    table += ENTRY.pack(0, start + len(texts))
    return pak[: HEADER.size] + table + pak[table_end:start] + texts


if __name__ == "__main__":
    path = Path(sys.argv[1])
    changed = path.with_suffix(".new")
    changed.write_bytes(retitle(path.read_bytes()))
    changed.replace(path)
