"""Metrics on Thunderbird's settings, filters and mail folders."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.text import MAX_TEXT_BYTES, check_size, read_text
from osw_evaluator.metrics.file_lists import Files, pairs
from osw_evaluator.metrics.rules import Comparison, Expectations, Rule, brief, check_records

_ANY_NAME = r'(?:[^"\\\n]|\\.)++'
_FILTER_LINE = re.compile(r'^(\w+)="(.*)"[ \t]*$', re.MULTILINE)
_CONDITION = re.compile(r'\b(?:AND|OR) \((?:"(?:[^"\\]|\\.)*+"|[^)])*+\)?|\bALL\b')
_DELETED = 0x8


class PreferenceRules(Rule):
    expect: Mapping[str, Comparison] = {}
    unexpect: Mapping[str, Comparison] = {}


def _preference(names: str) -> re.Pattern[str]:
    return re.compile(rf'\n[ \t]*user_pref\("({names})", *+(.+)\);[ \t]*$', re.MULTILINE)


@metric
def check_thunderbird_prefs(result: Path, rules: PreferenceRules) -> Score:
    """In `prefs.js`, each setting in `expect` passes its test, and none in `unexpect` does."""
    text = f"\n{read_text(result)}"
    if not _preference(_ANY_NAME).search(text):
        raise UnreadableError(result, "holds no Thunderbird settings")
    wanted = "|".join(map(re.escape, {*rules.expect, *rules.unexpect}))
    values = {}
    for name, written in dict(_preference(wanted).findall(text)).items():
        with suppress(ValueError, RecursionError):
            values[name] = json.loads(written, strict=False)
    for name, rule in rules.expect.items():
        if name not in values or not rule.holds(values[name]):
            return failed(f"{name} is {brief(values[name]) if name in values else 'not set'}; wanted: {rule}")
    for name, rule in rules.unexpect.items():
        if name in values and rule.holds(values[name]):
            return failed(f"{name} is {brief(values[name])}; unwanted: {rule}")
    return passed("every setting meets its rule")


@metric
def check_thunderbird_filter(result: Path, rules: Expectations[dict[str, Any]]) -> Score:
    """`msgFilterRules.dat` has a filter like each entry in `expect`, and none like those in `unexpect`."""
    lines = _FILTER_LINE.findall(read_text(result))
    if not lines:
        raise UnreadableError(result, "is not a list of Thunderbird's filters")
    # A filter with several actions gives one record for each.
    records: list[dict[str, Any]] = []
    fields: dict[str, Any] = {}
    actions: list[dict[str, str]] = []
    for key, quoted in lines:
        value = re.sub(r'\\(["\\])', r"\1", quoted)
        if key == "name":
            fields, actions = {key: value}, []
        elif key == "action":
            actions.append({key: value})
        elif key == "actionValue" and actions:
            actions[-1][key] = value
        elif key == "condition":
            fields[key] = _CONDITION.findall(value)
            records += [fields | action for action in actions or [{}]]
            fields, actions = {}, []
        else:
            fields[key] = value
    return check_records("filter", records, rules)


@metric
def check_thunderbird_folder(
    result: Files,
    expected: Files,
    *,
    ignore_status: bool = False,
    ignore_keys: bool = False,
    remove_deleted: bool = True,
    remove_duplicate: bool = True,
) -> Score:
    """Each mail folder, or saved message, holds the same messages as its gold one, in any order."""
    ignored = [rb"X-Mozilla-Status2?"] * ignore_status + [rb"X-Mozilla-Keys"] * ignore_keys

    def messages(path: Path) -> Counter[bytes]:
        kept = [message for message in _messages(path) if not (remove_deleted and _is_deleted(message))]
        for header in ignored:
            kept = [re.sub(rb"(?m)^%b:.*\n" % header, b"", message) for message in kept]
        return Counter(dict.fromkeys(kept, 1) if remove_duplicate else kept)

    for number, (ours, theirs) in enumerate(pairs(result, expected), 1):
        if not ours or not theirs:
            return failed(f"folder {number} is missing")
        wanted, found = messages(theirs), messages(ours)
        for fault, odd in (("lacks", wanted - found), ("should not have", found - wanted)):
            if odd:
                return failed(f"{ours.name} {fault} the message {brief(_subject(next(iter(odd))))}")
    return passed("the folders hold the same messages")


def _messages(path: Path) -> list[bytes]:
    """Return a folder's messages, without the line before each that says when it was filed."""
    check_size(path, 4 * MAX_TEXT_BYTES, may_be_empty=True)
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return [
        message.strip() for message in re.split(rb"\nFrom (?:- .*)?\n", b"\n" + content) if message.strip()
    ]


def _is_deleted(message: bytes) -> bool:
    status = re.search(rb"(?m)^X-Mozilla-Status: ([0-9a-fA-F]{4})", message.partition(b"\n\n")[0])
    return bool(status and int(status[1], 16) & _DELETED)


def _subject(message: bytes) -> str:
    subject = re.search(rb"(?m)^Subject: (.*)", message)
    return (subject[1] if subject else message[:200]).decode(errors="replace")
