"""Evidence files of version 1, written without a desktop and without osw's own writer."""

import json
import zipfile

from osw.rpc.blobs import sha256_of

ZERO = {"status": "scored", "score": 0.0, "reason": "as recorded", "notes": [], "evidence": ""}


def side(getter, value=None, files=None, **fields):
    """What a getter returned. `files` holds bytes by name; with no `value`, the first of them is it."""
    agents = getter["type"].startswith("vm_")
    value = getter["rules"] if getter["type"] == "rule" else value
    if files and value is None:
        value = {"$file": next(iter(files))}
    kept = {"getter": getter, "agents": agents, "value": value, "files": files or {}}
    return {**kept, "missing": "", "failure": None, **fields}


def write_evidence(folder, task, checks, gave_up=False, verdict=ZERO):
    """Each of `checks` is a metric's name, its options and its sides. Returns the file."""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / "evidence.zip", "w") as archive:

        def placed(each, place):
            for name, data in each["files"].items():
                archive.writestr(f"{place}/{name}", data)
            value = json.loads(json.dumps(each["value"]).replace('{"$file": "', f'{{"$file": "{place}/'))
            files = {f"{place}/{name}": sha256_of(data) for name, data in each["files"].items()}
            return {**each, "value": value, "files": files}

        kept = []
        for index, (func, options, sides) in enumerate(checks):
            places = (f"checks/{index}/result", f"checks/{index}/expected")
            kept.append(
                {"func": func, "options": options, "sides": [*map(placed, sides, places)], "verdict": ZERO}
            )
        manifest = {"version": 1, "osw_version": "0.1.0", "task": task, "task_digest": "", "task_files": {}}
        manifest |= {"gave_up": gave_up, "checks": kept, "verdict": verdict}
        archive.writestr("evidence.json", json.dumps(manifest))
    return folder / "evidence.zip"
