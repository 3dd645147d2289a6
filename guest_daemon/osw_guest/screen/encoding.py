"""Pixels as PNG, JPEG or plain RGB."""

import struct
from typing import NamedTuple

import numpy as np
import simplejpeg
from isal import isal_zlib

from osw_guest.screen.pixels import Pixels, write_rgb
from osw_guest.threads import Threads

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER = b"\x78\x01"
_RAW_DEFLATE = -15
_ADLER_BASE = 65521
_TRUECOLOUR = 2
_FILTER_UP = 2

_BAND_BYTES = 2**20  # A band is filtered, packed and compressed while it is in the processor's cache.
_SHARED_BYTES = 2**21  # A picture of this size or more is split between two threads.

helpers = Threads("encode")


class _Part(NamedTuple):
    """Rows of a PNG as a chunk, and the Adler-32 and length of what it inflates to."""

    chunk: list[bytes]
    adler: int
    length: int


def png(pixels: Pixels) -> bytes:
    """Encode with the Up filter and ISA-L's deflate. That is far faster than libpng, and slightly larger."""
    height, width, _ = pixels.shape
    if pixels.size < _SHARED_BYTES:
        parts = [_compress(pixels, 0, height)]
    else:
        lower = helpers.submit(_compress, pixels, height // 2, height)
        parts = [_compress(pixels, 0, height // 2), lower.result()]
    return b"".join(
        [
            _PNG_SIGNATURE,
            *_chunk(b"IHDR", [struct.pack(">IIBBBBB", width, height, 8, _TRUECOLOUR, 0, 0, 0)]),
            *(piece for part in parts for piece in part.chunk),
            *_chunk(b"IDAT", [_adler_of(parts)]),
            *_chunk(b"IEND", []),
        ]
    )


def _compress(pixels: Pixels, start: int, end: int) -> _Part:
    height, width, _ = pixels.shape
    band = min(height, max(1, _BAND_BYTES // (4 * width)))
    filtered = np.empty((band, width, 4), np.uint8)
    rows = np.empty((band, 1 + 3 * width), np.uint8)
    rows[:, 0] = _FILTER_UP
    deflate, adler = isal_zlib.compressobj(1, wbits=_RAW_DEFLATE), 1
    pieces = [] if start else [_ZLIB_HEADER]
    for top in range(start, end, band):
        count = min(band, end - top)
        filtered[0] = pixels[top] - pixels[top - 1] if top else pixels[0]
        np.subtract(pixels[top + 1 : top + count], pixels[top : top + count - 1], out=filtered[1:count])
        write_rgb(filtered[:count], rows[:count, 1:])
        adler = isal_zlib.adler32(rows[:count].data, adler)
        pieces.append(deflate.compress(rows[:count].data))
    # A full flush ends on a whole byte, where another deflate stream can carry on.
    pieces.append(deflate.flush(isal_zlib.Z_FINISH if end == height else isal_zlib.Z_FULL_FLUSH))
    return _Part(_chunk(b"IDAT", pieces), adler, (end - start) * rows.shape[1])


def _adler_of(parts: list[_Part]) -> bytes:
    """Combine the Adler-32 checksums of the parts into that of the whole."""
    low, high = 1, 0
    for part in parts:
        high += (part.adler >> 16) + part.length * (low - 1)
        low += (part.adler & 0xFFFF) - 1
    return struct.pack(">HH", high % _ADLER_BASE, low % _ADLER_BASE)


def _chunk(kind: bytes, pieces: list[bytes]) -> list[bytes]:
    checksum = isal_zlib.crc32(kind)
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    return [struct.pack(">I", sum(map(len, pieces))), kind, *pieces, struct.pack(">I", checksum)]


def jpeg(pixels: Pixels, quality: int) -> bytes:
    encoded: bytes = simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels), quality, colorspace="BGRX", colorsubsampling="420", fastdct=True
    )
    return encoded


def raw(pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    rows = np.empty((height, 3 * width), np.uint8)
    write_rgb(pixels, rows)
    return rows.tobytes()
