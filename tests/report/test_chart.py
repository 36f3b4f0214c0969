from xml.etree import ElementTree

import pytest

from oncebitten.report.chart import bands_of, draw
from oncebitten.report.timeline import timeline_of


def test_small_kinds_share_a_band_that_names_each():
    names = ["other:test", *"abcdefgh"]
    bands = bands_of(timeline_of([(9, name, 20 - n) for n, name in enumerate(names)]))
    assert [band.name for band in bands] == ["Failing test", *"ABCDEF", "The rest"]
    assert (bands[-1].failures[-1], bands[-1].parts) == (13 + 12, (("G", 13), ("H", 12)))


def test_each_bar_is_as_tall_as_its_count_and_is_named_in_text():
    svg = ElementTree.fromstring(draw(timeline_of([(0, "<b>", 1), (6, "a", 3)]), 300, 200))
    bars = svg.findall(".//g[@class='bar']")
    assert [bar.findtext("title") for bar in bars] == ["1970-01-07, A: 3", "1970-01-01, <b>: 1"]
    tall, short = (float(bar.find("rect").get("height")) for bar in bars)
    assert tall == pytest.approx(3 * short)
    assert {node.tag for node in svg.iter()} == {"svg", "g", "path", "rect", "text", "title"}
