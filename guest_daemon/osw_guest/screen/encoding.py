"""Pixels as PNG, JPEG or plain RGB."""

import struct

import numpy as np
import simplejpeg
from isal import isal_zlib

from osw_guest.screen.pixels import Pixels, write_rgb

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_TRUECOLOUR = 2
_FILTER_UP = 2
_BAND_BYTES = 2**18  # A band is filtered, packed and compressed while it is in the processor's cache.


def png(pixels: Pixels) -> bytes:
    """PNG's Up filter and ISA-L's deflate: many times faster than libpng, for slightly more bytes."""
    height, width, _ = pixels.shape
    band = max(1, _BAND_BYTES // (4 * width))
    filtered = np.empty((band, width, 4), np.uint8)
    rows = np.full((band, 1 + 3 * width), _FILTER_UP, np.uint8)
    deflate = isal_zlib.compressobj(1)
    pieces = []
    for top in range(0, height, band):
        count = min(band, height - top)
        filtered[0] = pixels[top] - pixels[top - 1] if top else pixels[0]
        np.subtract(pixels[top + 1 : top + count], pixels[top : top + count - 1], out=filtered[1:count])
        write_rgb(filtered[:count], rows[:count, 1:])
        pieces.append(deflate.compress(rows[:count].data))
    pieces.append(deflate.flush())
    header = struct.pack(">IIBBBBB", width, height, 8, _TRUECOLOUR, 0, 0, 0)
    return b"".join(
        [_PNG_SIGNATURE, *_chunk(b"IHDR", [header]), *_chunk(b"IDAT", pieces), *_chunk(b"IEND", [])]
    )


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
