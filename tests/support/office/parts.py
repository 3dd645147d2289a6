"""An office file's bytes, and changing its inside for what no library writes."""

import re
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


def strict(source, target):
    """Copy `source` as Strict Open XML: in its namespaces, and with units where Office then writes them."""

    def scaled(per_unit, unit):
        return lambda found: b'%s"%g%s"' % (found[1], int(found[2]) / per_unit, unit)

    def change(data):
        if not data.lstrip().startswith(b"<"):
            return data
        data = re.sub(
            rb"http://schemas.openxmlformats.org/(officeDocument|\w+ml)/2006/",
            rb"http://purl.oclc.org/ooxml/\1/",
            data,
        )
        data = re.sub(rb'(<a:(?:lum\w+|satMod|tint|shade|alpha) val=)"(\d+)"', scaled(1000, b"%"), data)
        data = re.sub(rb'( w:(?:line|pos|w|left|right)=)"(\d+)"', scaled(20, b"pt"), data)
        data = re.sub(rb'(<w:sz w:val=)"(\d+)"', scaled(2, b"pt"), data)
        return data.replace(b'w:val="right"', b'w:val="end"')

    return rewrite(source, target, "*", change)
