"""The part of `osw-ctl doctor` that checks this machine."""

import shutil
from collections.abc import Iterator

from osw._core.home import cache_dir, home_dir
from osw.local import pools
from osw_host.diagnosis import Diagnosis
from osw_host.providers import provider_class

_WANTED_BYTES = 2 * 2**30


def checks(config: pools.PoolConfig) -> Iterator[Diagnosis]:
    """Check the free disk space, what the pool's provider needs, and what some metrics need."""
    for label, folder in (("state", home_dir()), ("cache", cache_dir())):
        free = shutil.disk_usage(folder).free
        yield Diagnosis(
            f"{label} folder",
            free > _WANTED_BYTES,
            f"{folder}, {free / 2**30:.0f} GiB free",
            "Free some space.",
        )
    yield from provider_class(config.provider).checks(config)
    ocr = shutil.which("tesseract")
    remedy = "Install Tesseract for the metrics that read text in pictures."
    yield Diagnosis("tesseract", bool(ocr), ocr or "not installed", remedy, required=False)
