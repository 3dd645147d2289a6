"""A kind of file, with its checks and its edits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO
from random import Random
from typing import Any

from PIL import Image

GOLD = object()


@dataclass(frozen=True)
class Check:
    func: str
    expected: Any = GOLD
    """The gold file, a rule, or None for a metric of one side."""
    options: dict = field(default_factory=dict)

    def sides(self, result, gold):
        return (
            [result] if self.expected is None else [result, gold if self.expected is GOLD else self.expected]
        )


@dataclass(frozen=True)
class Edit:
    change: Callable
    breaks: frozenset[str]
    """The checks that must score less than 1 afterwards. All others must still score 1."""
    departs: frozenset[str]
    """The checks that OSWorld may score otherwise, for the reason in the function's docstring."""

    @property
    def name(self):
        return self.change.__name__


@dataclass
class Family:
    name: str
    suffix: str
    build: Callable
    """From a Random and a size to something with `save(path)`."""
    checks: dict[str, Check]
    edits: list[Edit] = field(default_factory=list)

    def edit(self, breaks="", departs=""):
        def register(change):
            edit = Edit(change, frozenset(breaks.split()), frozenset(departs.split()))
            assert edit.breaks | edit.departs <= self.checks.keys()
            assert change.__doc__ or not departs
            self.edits.append(edit)
            return change

        return register

    def write(self, path, seed=0, edit=None, size=8):
        """The gold of this seed, or that gold after an edit. The suffix is added to `path`."""
        content = self.build(Random(seed), size)
        if edit:
            edit.change(content, Random(f"{seed} {edit.name}"))
        path = path.with_suffix(self.suffix)
        content.save(str(path))
        return path


_WORDS = (
    "anchor",
    "berth",
    "cargo",
    "dock",
    "engine",
    "ferry",
    "gale",
    "inlet",
    "keel",
    "oar",
    "pier",
    "tide",
)


def words(rng, count):
    return " ".join(rng.choices(_WORDS, k=count))


def picture(seed, kind="PNG", size=(120, 90)):
    blocks = Image.frombytes("RGB", (4, 3), Random(seed).randbytes(36))
    file = BytesIO()
    blocks.resize(size, Image.Resampling.BILINEAR).save(file, kind)
    return BytesIO(file.getvalue())
