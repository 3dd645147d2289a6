"""Seeded pictures, sounds, videos and PDFs, for tests and benchmarks."""

import math
import random
import struct
import wave

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def scene(size=(160, 120), seed=0):
    """Soft shapes with a grain, as in a photograph."""
    chance = np.random.default_rng(seed)
    coarse = Image.fromarray(chance.integers(40, 216, (9, 12, 3), np.uint8)).resize(
        size, Image.Resampling.BICUBIC
    )
    grain = chance.integers(-6, 7, (size[1], size[0], 1))
    return Image.fromarray((np.asarray(coarse) + grain).clip(0, 255).astype(np.uint8))


def triangle(size, centre, soft=True):
    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).regular_polygon((*centre, size[1] // 6), 3, fill="yellow")
    return picture.filter(ImageFilter.GaussianBlur(1)) if soft else picture


def write_tune(path, seconds, seed=0, volume=0.5):
    """A WAV file of four notes a second."""
    chance, rate = np.random.default_rng(seed), 44100
    pitch = np.repeat(chance.uniform(200, 1500, 4 * seconds), rate // 4)
    phase = np.cumsum(2 * np.pi * pitch / rate)
    samples = volume * (0.7 * np.sin(phase) + 0.2 * np.sin(3 * phase) + chance.normal(0, 0.02, len(phase)))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def write_video(path, seconds, size=(160, 120), edit=lambda picture, second: picture, quality=23, turn=0):
    """A new scene every second, at 25 frames a second. `edit` changes the scenes."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": str(quality), "preset": "ultrafast", "g": "50"})
        stream.codec_context.width, stream.codec_context.height = size
        for second in range(seconds):
            pixels = np.asarray(edit(scene(size, second), second))
            for _ in range(25):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(stream.encode())
    if turn:
        _mark_as_turned(path, turn)
    return path


def _mark_as_turned(path, degrees):
    """Write the rotation into an MP4's track header, which the oldest PyAV that we support cannot do."""
    cos, sin = (round(2**16 * part(math.radians(degrees))) for part in (math.cos, math.sin))
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, cos, -sin, 0, sin, cos)
    path.write_bytes(data)


def prose(lines):
    chance = random.Random(0)
    words = [
        "harbour",
        "seven",
        "lantern",
        "of",
        "quietly",
        "the",
        "orchard",
        "rain",
        "measures",
        "a",
        "bridge",
    ]
    return [f"{number} {' '.join(chance.choices(words, k=10))}" for number in range(lines)]


def write_pdf(path, lines, field=""):
    """Fifty lines a page. `field` is filled into a form on each."""

    def stream(text, header=""):
        return f"<<{header}/Length {len(text)}>>stream\n{text}\nendstream"

    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    pages = [lines[start : start + 50] for start in range(0, len(lines), 50)]
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    form = "/Annots[<</Subtype/Widget/FT/Tx/F 4/Rect[50 20 250 40]/AP<</N 3 0 R>>>>]" if field else ""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        stream(f"BT /F 10 Tf 2 5 Td ({field}) Tj ET", f"/Subtype/Form/BBox[0 0 200 20]{font}"),
    ]
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}{form}{contents}>>")
        objects.append(
            stream("BT /F 10 Tf 14 TL 50 800 Td " + "".join(f"({line})'" for line in page) + " ET")
        )
    text, index = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    count = len(objects) + 1
    ending = f"trailer<</Size {count}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    path.write_bytes(f"{text}xref\n0 {count}\n0000000000 65535 f \n{index}{ending}".encode())
    return path
