"""The pieces that the rules of many metrics are made of."""

import operator
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from osw_evaluator import Score, failed, passed

T = TypeVar("T")

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_METHODS = re.compile(
    r"eq|ne|[lg][te]|re(\.([AIMSX]|ASCII|IGNORECASE|MULTILINE|DOTALL|VERBOSE))*"
    r"|approx:\d*\.?\d+(e-?\d+)?|range\.[te]{2}|str_(list|set)_eq"
)

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 160
_BRIEF.maxlist = _BRIEF.maxdict = 12


def brief(value: object) -> str:
    """A value as a reason quotes it: shortened, on one line."""
    return _BRIEF.repr(value)


def first_problem(problems: Iterable[str], otherwise: str) -> Score:
    """Fail with the first of `problems`; with none, pass with the reason `otherwise`."""
    problem = next(iter(problems), None)
    return passed(otherwise) if problem is None else failed(problem)


def equal(what: str, found: object, wanted: object) -> Score:
    if found == wanted:
        return passed(f"{what} is {brief(found)}")
    return failed(f"{what} is {brief(found)}, not {brief(wanted)}")


def gain_over(base: float, likeness: float) -> float:
    """Rescale a similarity so that `base`, which doing nothing would score, becomes 0, and 1 stays 1."""
    return (likeness - base) / (1 - base) if likeness >= base + 0.01 else 0.0


def same_names(where: str, found: Iterable[str], wanted: Iterable[str]) -> Score:
    """Pass if `found` and `wanted` hold the same names, in any order."""
    ours, theirs = Counter(iter(found)), Counter(iter(wanted))
    problems = [f"{brief(name)} is not in {where}" for name in theirs - ours]
    problems += [f"{brief(name)} should not be in {where}" for name in ours - theirs]
    return first_problem(problems, f"exactly what is expected is in {where}")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]


class Rule(BaseModel):
    """The base of rules. Validators are built on first use, since a run needs few of them."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Expected(Rule, Generic[T]):
    """The commonest rule: one value."""

    expected: T


class Expectations(Rule, Generic[T]):
    """What must be there, and what must not."""

    expect: list[T] = []
    unexpect: list[T] = []


class Comparison(Rule):
    """A test of one value against `ref`."""

    method: str
    ref: Any

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not _METHODS.fullmatch(self.method):
            raise ValueError(
                f"{self.method!r} is no method; use eq, ne, lt, le, gt, ge, re, re.FLAG, approx:LIMIT, "
                "range.te (or .tt, .et, .ee), str_list_eq or str_set_eq"
            )
        kinds: dict[str, Any] = {"re": str, "approx": int | float, "range": list, "str": list}
        if not isinstance(self.ref, kinds.get(self._family, object)):
            raise ValueError(f"{self.ref!r} is the wrong kind of ref for {self.method}")
        if self._family == "range" and len(self.ref) != 2:
            raise ValueError("the ref of a range is its two ends")
        if self._family == "re":
            _regex(self.ref)
        return self

    @property
    def _family(self) -> str:
        return re.split("[.:_]", self.method)[0]

    def holds(self, value: Any) -> bool:
        """Return whether the value passes the test. One of a type that cannot be compared fails."""
        try:
            return bool(self._compare(value))
        except (TypeError, ValueError, OverflowError):
            return False

    def _compare(self, value: Any) -> object:
        match self._family:
            case "re":
                flags = sum({re.RegexFlag[name] for name in self.method.split(".")[1:]})
                return re.search(self.ref, value, flags)
            case "approx":
                return abs(float(value) - self.ref) <= float(self.method.partition(":")[2])
            case "range":
                above, below = (ORDERINGS[f"l{end}"] for end in self.method[-2:])
                return above(self.ref[0], value) and below(value, self.ref[1])
            case "str":
                items = str.strip(value, "\"'").split(",")
                return set(items) == set(self.ref) if "set" in self.method else items == self.ref
        return ORDERINGS[self.method](value, self.ref)

    def __str__(self) -> str:
        return f"{self.method} {brief(self.ref)}"


def check_records(
    what: str, records: Sequence[Mapping[str, Any]], rules: Expectations[dict[str, Any]]
) -> Score:
    """Each expected set of fields must be in some record, and no unexpected one in any."""

    def present(fields: Mapping[str, Any]) -> bool:
        return any(fields.items() <= record.items() for record in records)

    problems = [f"no {what} has {brief(fields)}" for fields in rules.expect if not present(fields)]
    problems += [f"a {what} has {brief(fields)}" for fields in rules.unexpect if present(fields)]
    return first_problem(problems, f"the {what}s meet every rule")
