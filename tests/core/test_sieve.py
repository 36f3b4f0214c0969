import random
import sys

from oncebitten.core.sieve import Sieves, sieve
from oncebitten.redact.redactor import RULES
from oncebitten.redact.scan import Scan
from tests.redact.samples import fill
from tests.redact.test_scan import SAMPLES


def much_used(items, keywords_of=list):
    candidates = sieve(items, keywords_of)
    for _ in range(500):
        candidates("")
    return candidates


def test_a_new_sieve_lets_everything_through():
    assert sieve([["a"], ["b"]], list)("a") == [["a"], ["b"]]


def test_a_much_used_sieve_gives_just_the_items_with_a_keyword_in_the_text():
    chance = random.Random(1)

    def text(most):
        return "".join(chance.choices("ab\n é😀\ud800", k=chance.randint(0, most)))

    items = [[text(4), text(6)] for _ in range(60)]
    candidates = much_used(items)
    for given in (text(20) for _ in range(300)):
        assert candidates(given) == [one for one in items if any(word in given for word in one)]


def test_sieves_that_share_a_pass_each_give_their_own_items():
    sieves, text = Sieves(), "ab"
    first, second = sieves.add([["a"], ["x"]], list), sieves.add([["y"], ["z", "b"]], list)
    for _ in range(500):
        first(text)
    assert (first(text), second(text), second("y")) == ([["a"]], [["z", "b"]], [["y"]])
    assert sieves.narrowed(["z", "b"], text) == ["b"]


def test_a_sieve_that_joins_late_misses_nothing():
    sieves, text = Sieves(), "ab"
    first = sieves.add([["a"]], list)
    for _ in range(500):
        first(text)
    late = sieves.add([["b"], ["c"]], list)
    for _ in range(500):
        assert ["b"] in late(text)
        assert "b" in sieves.narrowed(["b"], text)
    assert late(text) == [["b"]]


def test_a_sieve_does_without_its_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "ahocorasick", None)
    assert much_used([["a"], ["b"]])("a") == [["a"], ["b"]]


def test_no_rule_that_finds_a_secret_is_sifted_out():
    candidates = much_used(RULES, lambda rule: rule.words.split("|"))
    for sample in (one for group in SAMPLES.values() for one in group):
        scan = Scan(fill(sample)[0])
        assert {rule for rule in RULES if rule.find(scan)} <= set(candidates(scan.lines))
