"""Draw failures over time as SVG, which the page's style sheet colours."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple
from xml.etree import ElementTree

import pygal  # type: ignore[import-untyped]
from markupsafe import Markup

from oncebitten.browse.phrases import day
from oncebitten.core.text import clean
from oncebitten.report.timeline import Timeline, added, name_of

#: As many as can be told apart by everyone. The style sheet has these, and grey for the rest.
_COLOURS = 7
_DATE_WIDTH = 90
#: What pygal adds for its own script and styles, which the page does not allow.
_UNWANTED = ("defs", "title", "desc", "*[@style]", "rect[@class='background']")


class Band(NamedTuple):
    name: str
    #: A class in the style sheet.
    colour: str
    failures: list[int]
    #: Where it stands for several kinds, the name and the count of each.
    parts: tuple[tuple[str, int], ...] = ()


def bands_of(timeline: Timeline) -> list[Band]:
    """The largest kinds, and then all the others as one."""
    kinds = [(name_of(kind), bars) for kind, bars in timeline.failures.items()]
    bands = [Band(name, f"band-{n}", bars) for n, (name, bars) in enumerate(kinds[:_COLOURS])]
    rest = kinds[_COLOURS:]
    if len(rest) == 1:
        bands.append(Band(rest[0][0], "band-rest", rest[0][1]))
    elif rest:
        parts = tuple((name, sum(bars)) for name, bars in rest)
        bands.append(Band("The rest", "band-rest", added([bars for _, bars in rest]), parts))
    return bands


def draw(timeline: Timeline, width: int, height: int) -> Markup:
    chart = pygal.StackedBar(
        width=width,
        height=height,
        margin=4,
        margin_top=8,
        margin_right=14,
        show_legend=False,
        show_minor_x_labels=False,
        truncate_label=-1,
        min_scale=2,
        max_scale=5,
        order_min=0,
        value_formatter="{:,.0f}".format,
        style=pygal.style.Style(label_font_size=12, major_label_font_size=12),
        css=[],
        js=[],
    )
    dates = [datetime.fromtimestamp(start, UTC) for start in timeline.starts]
    is_long = timeline.days_per_bar * len(dates) > 365
    chart.x_labels = [f"{date:%b} {date.year if is_long else date.day}" for date in dates]
    chart.x_labels_major = chart.x_labels[:: -(len(dates) * _DATE_WIDTH // width + 1)]
    bands = bands_of(timeline)
    for band in bands:
        chart.add("", band.failures)
    # pygal's own tree is lxml's where that is installed.
    svg = ElementTree.fromstring(chart.render())
    for node in svg.iter():
        node.tag = node.tag.rpartition("}")[2]
    for parent in list(svg.iter()):
        for unwanted in [node for path in _UNWANTED for node in parent.findall(path)]:
            if unwanted in parent:
                parent.remove(unwanted)
    for band, bars in zip(bands, svg.iterfind(".//g[@class='bars']"), strict=True):
        _label(bars, band, timeline)
    svg.attrib = {"viewBox": f"0 0 {width} {height}", "aria-hidden": "true"}
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _label(bars: ElementTree.Element, band: Band, timeline: Timeline) -> None:
    bars.set("class", band.colour)
    for bar, start, number in zip(list(bars), timeline.starts, band.failures, strict=True):
        if number:
            tip = f"{day(start)}, {clean(band.name)}: {number:,}"
            ElementTree.SubElement(bar, "title").text = tip
        else:
            bars.remove(bar)
