"""Dates, times and durations, which a sheet stores as counts of days or as ISO 8601 text.

Days are counted as Calc counts them, so each count is a day of its own, even before March 1900.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta

from osw_evaluator.formats.workbook.cells import DAY, EPOCH, Value
from osw_evaluator.formats.xml import Element, integer

Reading = Callable[[float], Value]
"""Turns a count of days into what a number format shows it as."""

_EPOCH_1904 = datetime(1904, 1, 1)
_DAY_MS = 86_400_000
_MILLISECOND = timedelta(milliseconds=1)
# The built-in formats for East Asian and Thai dates, whose codes depend on the reader's language.
_REGIONAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 79), 80, 81}
_ISO_DURATION = re.compile(r"(-?)P(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?")


def format_codes(styles: Element | None) -> dict[int, str]:
    """The code of each number format, by its id."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    own = () if styles is None else styles.iterfind("{*}numFmts/*")
    return BUILTIN_FORMATS | {
        integer(each, "numFmtId"): code for each in own if (code := each.get("formatCode"))
    }


class Calendar:
    """How one workbook's cells stand for dates, times and durations."""

    def __init__(self, styles: Element | None, *, from_1904: bool) -> None:
        from openpyxl.styles.numbers import is_date_format, is_timedelta_format

        self._epoch = _EPOCH_1904 if from_1904 else EPOCH
        codes = format_codes(styles)
        self.readings: dict[int, Reading] = {}
        """The reading of each cell style that shows a date, a time or a duration, by the style's number."""
        for index, style in enumerate(() if styles is None else styles.iterfind("{*}cellXfs/*")):
            key = integer(style, "numFmtId")
            if key not in codes:
                if key in _REGIONAL_DATES:
                    self.readings[index] = self._moment
            elif is_timedelta_format(codes[key]):
                self.readings[index] = _duration
            elif is_date_format(codes[key]):
                self.readings[index] = self._moment

    def from_iso(self, text: str, style: int) -> Value:
        """The value that the same cell would have as a count of days. Text that is no date stays text."""
        text = text.strip()
        try:
            if found := _ISO_DURATION.fullmatch(text):
                days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
                length = days + hours / 24 + minutes / 1440 + seconds / 86_400
                return self.readings.get(style, _duration)(-length if found[1] else length)
            if ":" in text[:4]:
                count = (datetime.combine(EPOCH, time.fromisoformat(text), None) - EPOCH) / DAY
            else:
                moment = datetime.fromisoformat(text)
                moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
                count = (moment - self._epoch) / DAY
        except (ValueError, OverflowError):
            return text
        return self.readings.get(style, self._moment)(count)

    def _moment(self, days: float) -> Value:
        """A time of day, a date, or both, to the millisecond. A count past the calendar stays a number."""
        try:
            milliseconds = round(days * _DAY_MS)
            moment = self._epoch + milliseconds * _MILLISECOND
        except (OverflowError, ValueError):
            return days
        if 0 <= milliseconds < _DAY_MS:
            return moment.time()
        return moment if milliseconds % _DAY_MS else moment.date()


def _duration(days: float) -> Value:
    """Return a duration, to the millisecond. A count that is too large for one stays a number."""
    try:
        return round(days * _DAY_MS) * _MILLISECOND
    except (OverflowError, ValueError):
        return days
