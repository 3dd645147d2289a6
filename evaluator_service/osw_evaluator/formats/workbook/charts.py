"""The charts on a sheet."""

import re
from dataclasses import dataclass
from typing import Literal

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.xml import Element, attribute, integer, local_name, required

ChartProperty = Literal["type", "direction", "title", "legend", "anchor", "xtitle", "ytitle", "ztitle"]

_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}chart"


@dataclass(frozen=True, eq=False)
class Series:
    """Where a series takes its values and categories from, and the points that were saved with it."""

    values: str
    categories: str
    points: list[tuple[str, str]]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Series):
            return NotImplemented
        if self._on_cells() and other._on_cells():
            return (self.values, self.categories) == (other.values, other.categories)
        # LibreOffice saves a pivot chart with names such as "pt@data 0" in place of ranges, and
        # with others once it has opened the file again. Only the points say what it shows.
        return sorted(self.points) == sorted(other.points)

    def _on_cells(self) -> bool:
        return "!" in self.values

    def __str__(self) -> str:
        if self._on_cells():
            return f"{self.values} by {self.categories}" if self.categories else self.values
        return "(" + ", ".join(f"{category}: {value}" for category, value in self.points) + ")"


def charts(sheet: Sheet) -> list[dict[str, object]]:
    """Each chart's `series` and its ChartProperties."""
    return [
        {**_describe(required(drawing.follow(frame).root, "{*}chart")), "anchor": _corners(anchor)}
        for drawing in sheet.part.all_related("drawing")
        for anchor in drawing.root
        for frame in anchor.iter(_CHART)
    ]


def _describe(chart: Element) -> dict[str, object]:
    area = required(chart, "{*}plotArea")
    plots = [plot for plot in area if local_name(plot).endswith("Chart")]
    legend = chart.find("{*}legend")
    # A scatter chart has two value axes, of which x comes first.
    axes = [*area.iterchildren("{*}catAx", "{*}dateAx"), *area.iterchildren("{*}valAx"), None, None]
    return {
        "series": [_series(series) for plot in plots for series in plot.iterfind("{*}ser")],
        "type": " and ".join(dict.fromkeys(map(local_name, plots))),
        "direction": attribute(area, "*/{*}barDir"),
        "legend": None if legend is None else attribute(legend, "{*}legendPos") or "r",
        "title": _title(chart),
        "xtitle": _title(axes[0]),
        "ytitle": _title(axes[1]),
        "ztitle": _title(area.find("{*}serAx")),
    }


def _series(series: Element) -> Series:
    values = next(series.iterchildren("{*}val", "{*}yVal"), None)
    categories = next(series.iterchildren("{*}cat", "{*}xVal"), None)
    labels = _points(categories)
    points = [(labels.get(index, ""), value) for index, value in _points(values).items()]
    return Series(_reference(values), _reference(categories), points)


def _reference(source: Element | None) -> str:
    return "" if source is None else re.sub("[$']", "", source.findtext("*/{*}f", ""))


def _points(source: Element | None) -> dict[int, str]:
    points = () if source is None else source.iter("{*}pt")
    return {integer(point, "idx"): _rounded(point.findtext("{*}v", "")) for point in points}


def _rounded(text: str) -> str:
    try:
        return f"{float(text):.10g}"
    except ValueError:
        return text


def _title(owner: Element | None) -> str | None:
    title = None if owner is None else owner.find("{*}title")
    if title is None:
        return None
    lines = ("".join(line.itertext("{*}t", with_tail=False)) for line in title.iterfind("{*}tx/{*}rich/{*}p"))
    return "\n".join(lines).strip() or title.findtext(".//{*}v")


def _corners(anchor: Element) -> list[str | None]:
    corners = anchor.iterchildren("{*}from", "{*}to")
    return [corner.findtext(part) for corner in corners for part in ("{*}col", "{*}row")]
