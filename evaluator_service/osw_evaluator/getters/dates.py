"""Rules with dates that depend on today's."""

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, ConfigDict, Field

from osw_evaluator import Context, getter, task_owned
from osw_evaluator.metrics.rules import Rule

# Written out, since those of `calendar` follow the evaluator's locale.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")


def resolve(phrase: str, today: date) -> date:
    """The day that a phrase such as "next week Friday" means. Weeks start on Monday."""
    monday = today - timedelta(today.weekday())
    match phrase.lower().removesuffix(" split").split():
        case ["today"] | ["this", "month"]:
            return today
        case ["tomorrow"]:
            return today + timedelta(1)
        case [day, "next", "month"] if re.fullmatch(r"([1-9]|1\d|2[0-8])(st|nd|rd|th)", day):
            return _months_later(today, 1).replace(day=int(day[:-2]))
        case ["this", day] if day in WEEKDAYS:
            return monday + timedelta(WEEKDAYS.index(day))
        case ["next", "week", day] if day in WEEKDAYS:
            return monday + timedelta(7 + WEEKDAYS.index(day))
        case ["next", day] if day in WEEKDAYS:
            return _on_or_after(today + timedelta(1), day)
        case ["first", day, count, "month" | "months", "later"] if day in WEEKDAYS and count in _COUNTS:
            return _on_or_after(_months_later(today, _COUNTS.index(count) + 1), day)
    raise ValueError(
        f"{phrase!r} is no known time; write it like 'tomorrow', 'this Sunday', 'next Monday', "
        "'next week Friday', '5th next month' or 'first monday four months later'"
    )


def _months_later(today: date, count: int) -> date:
    years, month = divmod(today.month - 1 + count, 12)
    return date(today.year + years, month + 1, 1)


def _on_or_after(start: date, weekday: str) -> date:
    return start + timedelta((WEEKDAYS.index(weekday) - start.weekday()) % 7)


def _known(phrase: str) -> str:
    resolve(phrase, date(2000, 1, 1))
    return phrase


Phrase = Annotated[str, AfterValidator(_known)]


class Span(Rule):
    start: Phrase = Field(alias="from")
    to: Phrase | None = None

    def days(self, today: date) -> tuple[date, date]:
        start = resolve(self.start, today)
        end = resolve(self.to or self.start, today)
        # On a Wednesday, "next Monday to next Friday" ends on the Friday after that Monday.
        return start, end + timedelta(7) if end < start else end


class RelativeRules(Rule):
    """Any further keys are passed on to the metric."""

    model_config = ConfigDict(extra="allow")

    relativeTime: Span
    expected: dict[str, Any]
    timezone: ZoneInfo | None = None


@getter.named("rule_relativeTime")
@task_owned
def rule_relative_time(context: Context, *, rules: RelativeRules) -> dict[str, Any]:
    """A rule whose `expected` has the days of `relativeTime` filled in, by `timezone` or the desktop's clock.

    The keys `to`, `doDay`, `doMonth` and `doYear` get the last day, and all others the first.
    """
    if rules.timezone:
        today = datetime.now(rules.timezone).date()
    else:
        today = date.fromisoformat(context.guest.run(["date", "+%F"]).text.strip())
    start, end = rules.relativeTime.days(today)
    expected = {
        key: fill(value, end if key in ("to", "doDay", "doMonth", "doYear") else start)
        for key, value in rules.expected.items()
    }
    return (rules.model_extra or {}) | {"expected": expected}


def fill(template: Any, day: date) -> Any:
    """Replace `{Year}` and similar fields with a day's values, in a text or in each text of a list."""
    if isinstance(template, list):
        return [fill(each, day) for each in template]
    if not isinstance(template, str):
        return template
    month = MONTHS[day.month - 1]
    fields = {
        "Year": day.year,
        "MonthFull": month.title(),
        "Month": month[:3].title(),
        "month": month,
        "MonthD": day.month,
        "Month0D": f"{day.month:02}",
        "DayD": day.day,
        "Day0D": f"{day.day:02}",
        "DoW": WEEKDAYS[day.weekday()][:3].title(),
    }
    return re.sub(r"\{(\w+)\}", lambda field: str(fields.get(field[1], field[0])), template)
