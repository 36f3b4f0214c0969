import random

import pytest

from oncebitten.core.pattern import LearningSample, Tally
from oncebitten.core.remedy import Remedy
from oncebitten.core.settings import Settings
from oncebitten.lessons.briefing_index import CardIndex
from oncebitten.lessons.briefings import Briefer
from oncebitten.lessons.entries import Item, entries_of
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.memory import Memory
from oncebitten.lessons.patterns import Standing, pattern_of
from tests.support.tokens import real_tokens

DAY = 86400
NOW = 1_800_000_000


class Shop:
    """A project's lessons. By default each has confidence 0.4 + 0.2 + 0.2 * 0.4 + 0.2 = 0.88."""

    def __init__(self):
        self.index = CardIndex(None, None, Memory())

    def lesson(
        self, name, words="deploy", *, category="other", scope="error", tasks=("",), **given
    ):
        given = {"occurrences": 10, "agents": ("ann", "bob"), "age_s": 0} | given
        at, count = NOW - given["age_s"], given["occurrences"]
        sample = tuple(LearningSample("failed", (category,), False, words, task) for task in tasks)
        tally = Tally(count, given.get("resolved", count), given["agents"], at, at, 0, sample)
        advice = given.get("advice", f"Run `{name}` first.")
        lesson = Lesson(Remedy(key=name, advice=advice), 3, 3, at, scope) if advice else None
        standing = Standing(lesson and lesson.remedy, lesson and lesson.origin)
        pattern = pattern_of((name, "shop", f"sha256:{name}"), tally, standing, NOW)
        if lesson:
            self.index.add("shop", pattern, lesson, sample, 60)
        return self

    def brief(self, task="deploy", agent="eve", work_type="", now=NOW):
        source = Source(entries_of(map(Item._make, self.index.filed)).get, "shop")
        return Briefer(source, None, Settings(global_dir=""), now).for_task(task, agent, work_type)

    def names(self, *asked, **more):
        return [lesson.id for lesson in self.brief(*asked, **more).lessons]


@pytest.mark.parametrize(
    ("given", "task", "agent", "score"),
    [
        ({}, "deploy", "eve", 0.4 * 1 + 0.3 * 0.88 + 0.2 * 1 + 0.1 * 0.5),
        ({}, "deploy the ledger", "eve", 0.4 * 0.5 + 0.3 * 0.88 + 0.2 * 1 + 0.1 * 0.5),
        ({"age_s": 8 * DAY}, "deploy", "eve", 0.4 * 1 + 0.3 * 0.78 + 0.2 * 0.5 + 0.1 * 0.5),
        ({"agents": ("ann",)}, "deploy", "eve", 0.4 * 1 + 0.3 * 0.84 + 0.2 * 1 + 0.1 * 0),
        ({}, "deploy", "ann", 2 * (0.4 * 1 + 0.3 * 0.88 + 0.2 * 1 + 0.1 * 1)),
    ],
)
def test_score_is_the_weighted_sum_and_doubles_for_an_own_lesson(given, task, agent, score):
    (lesson,) = Shop().lesson("aa", **given).brief(task, agent).lessons
    assert lesson.score == pytest.approx(score)


def test_own_lesson_comes_before_a_surer_one():
    shop = Shop().lesson("sure").lesson("own", occurrences=3, agents=("eve",))
    assert (shop.names(agent="Eve"), shop.names(agent="ivy")) == (["own", "sure"], ["sure", "own"])


def test_nothing_is_said_when_nothing_applies():
    briefing = Shop().lesson("aa").brief("Please fix the error in the poem, and run it again")
    assert (briefing.text, briefing.tokens, briefing.lessons) == ("", 0, [])


@pytest.mark.parametrize("task", ["Deploying", "the deployment", "DEPLOYED", "ops/deploy.sh"])
def test_a_keyword_matches_in_its_other_forms(task):
    assert Shop().lesson("aa").names(task) == ["aa"]


@pytest.mark.parametrize(
    ("words", "task", "near_miss"),
    [
        ("go vet ./...", "fix the Go code", "Go on, and let it go"),
        ("cargo build", "speed up the rust parser", "trust the parser"),
        ("kubectl get pods", "k8s access", "access"),
        ("docker build .", "Dockerfile tweaks", "tweaks"),
        ("pip install psycopg2", "the psycopg pool", "the pool"),
        ("free some space for the user", "user space", "the space between the buttons"),
    ],
)
def test_a_tool_stands_for_its_topic_and_one_everyday_word_for_nothing(words, task, near_miss):
    shop = Shop().lesson("aa", words)
    assert (shop.names(task), shop.names(near_miss)) == (["aa"], [])


def test_work_type_gives_keywords_too():
    assert Shop().lesson("aa", "alembic migrations").names("tidy", work_type="migration") == ["aa"]


@pytest.mark.parametrize(("resolved", "names"), [(2, ["aa"]), (1, [])])
def test_confidence_must_be_one_half(resolved, names):
    # 0.4 * 0.4 + 0.2 + 0.2 * 0.2 + 0.2 * 2/4 is 0.5 exactly.
    assert Shop().lesson("aa", occurrences=4, resolved=resolved, agents=("ann",)).names() == names


def test_confidence_is_that_of_the_moment_however_old_the_index():
    shop = Shop().lesson("weak", occurrences=4, resolved=2, agents=("ann",)).lesson("sure")
    assert shop.names(now=NOW + DAY) == ["sure"]
    assert shop.brief(now=NOW + 60 * DAY).lessons[0].confidence == pytest.approx(0.72)
    assert shop.names(now=NOW + 60 * DAY + 1) == []


def test_only_advice_that_somebody_stands_behind_is_briefed():
    shop = Shop().lesson("none", advice=None).lesson("claim", scope="agent")
    shop.lesson("stale", age_s=61 * DAY).lesson("word", occurrences=1, scope="person")
    assert shop.names() == ["word"]


@pytest.mark.parametrize(
    ("work_type", "first"),
    [
        ("code_review", {"types", "schema", "login"}),
        ("Code Review", {"types", "schema", "login"}),
        ("infrastructure", {"network"}),
        ("security-audit", {"login"}),
    ],
)
def test_each_type_of_work_has_its_own_errors_first(work_type, first):
    shop = Shop().lesson("plain", agents=tuple("abcde"))
    kinds = "runtime:type", "api:validation", "api:auth", "infra:network"
    for name, category in zip(("types", "schema", "login", "network"), kinds, strict=True):
        shop.lesson(name, category=category, occurrences=5)
    assert shop.names()[0] == "plain"
    assert set(shop.names(work_type=work_type)[: len(first)]) == first
    assert set(shop.names("look it over", work_type=work_type)) == first


def test_a_command_of_common_words_is_a_keyword():
    shop = Shop().lesson("aa", "make check")
    assert (shop.names("run make check"), shop.names("make sure to check it")) == (["aa"], [])


@pytest.mark.parametrize(("count", "applies"), [(12, True), (13, False)])
def test_words_of_every_task_say_nothing_of_a_lesson(count, applies):
    shop = Shop()
    for number in range(count):
        shop.lesson(f"n{number}", tasks=["sprint ticket one", "sprint ticket two"])
    assert bool(shop.names("sprint ticket: draw a logo")) == applies


def test_the_best_five_are_given_as_blocks():
    shop = Shop()
    for count in range(3, 11):
        shop.lesson(f"n{count}", occurrences=count)
    briefing = shop.brief()
    assert [one.id for one in briefing.lessons] == ["n10", "n9", "n8", "n7", "n6"]
    assert briefing.text.count("\n\nLEARNING ") == 5
    assert (
        "here. Fix: Run `n10` first. (Worked 3 of 3 times, last within the hour.)" in briefing.text
    )


def test_one_fix_for_two_errors_is_said_once():
    shop = (
        Shop().lesson("aa", advice="Run `npm ci` first.").lesson("bb", advice="Run `npm ci` first.")
    )
    assert shop.names() == ["aa"]


@pytest.mark.parametrize(
    "alphabet",
    [
        "abcdefghijklmnopqrstuvwxyz ",
        "0123456789abcdef",
        "aB3-_/.= `",
        "ошибка сборки",
        "构建失败请重试",
    ],
)
def test_a_real_tokenizer_counts_no_more_than_500(alphabet):
    dice, shop = random.Random(1), Shop()
    for number in range(9):
        shop.lesson(f"n{number}", advice="".join(dice.choices(alphabet, k=60 + 30 * number)))
    briefing = shop.brief()
    assert 0 < len(briefing.lessons) < 5
    assert real_tokens(briefing.text) <= briefing.tokens <= 500
