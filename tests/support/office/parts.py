"""An office file's bytes, and changing its inside for what no library writes."""

from fnmatch import fnmatch
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def saved(document):
    document.save(file := BytesIO())
    return file.getvalue()


def rewrite(source, target, pattern, change):
    """Copy `source`, passing the parts that match through `change`; a part that it makes None is left out."""
    with ZipFile(source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    changed = {name: change(data) if fnmatch(name, pattern) else data for name, data in parts.items()}
    assert changed != parts
    with ZipFile(target, "w", ZIP_DEFLATED) as archive:
        for name, data in changed.items():
            if data is not None:
                archive.writestr(name, data)
    return target
