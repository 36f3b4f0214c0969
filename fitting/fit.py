"""Fit the two models in `core/weights.py`, and score them on projects that each fit left out.

    make fit

The same data gives the same weights. Projects named with --seal are neither fitted on nor scored.
"""

from __future__ import annotations

import argparse
import sys
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy
from sklearn.linear_model import LogisticRegression

from fitting import corpora, examples
from fitting.corpora import History, Row, states_fix
from oncebitten.core import weights
from oncebitten.core.failure import Failure, Outcome
from oncebitten.core.programs import names
from oncebitten.fixes.analysis import analyse
from oncebitten.fixes.recovery import Recovery
from oncebitten.lessons import gate
from oncebitten.lessons.entries import entries_of, items_of
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import Candidates
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.memory import Memory
from oncebitten.redact import DEFAULT

Model = dict[str, float]
#: A failure that never came again may still have had a fix worth reusing.
_UNREPEATED_WEIGHT = 0.3
#: There are few stories, and each stands for a kind of case.
_STORY_WEIGHT = 3.0
_PROJECT = "project"
#: Model-written, in the format of the shared ones.
_OWN_STORIES = Path(__file__).with_name("stories.jsonl")
_ARCHIVE = "sessions.tar.xz"
_HELPFUL = (
    "exact, formats, general, only change,"
    "like command, like error, likeness, named, near, only step, operands kept, paired,"
    "put in front, same again, same fingerprint, same program, same shape, same subject, same tool,"
    "shown, stands in, suits, told, verified, worked"
)
_HARMFUL = (
    "after steps, asked, changed too, edits, fixed otherwise, in code, incidental,"
    "operands swapped, other subject, outdone, paired edit, rank, rivals, routine, script, steps,"
    "worked as it was, worked before"
)
_SIGNS = dict.fromkeys(names(_HELPFUL), 1) | dict.fromkeys(names(_HARMFUL), -1)


class Example(NamedTuple):
    group: str
    features: dict[str, float]
    is_right: bool
    weight: float


@dataclass
class Asked:
    """A labelled failure, with what earlier sessions had for it."""

    history: History
    file: str
    label: Row
    failure: Failure | None
    source: Source

    def candidates(self) -> tuple[FailedCall, Candidates]:
        assert self.failure
        call = FailedCall.stored(self.failure)
        return call, Candidates(self.source, None, call)


def fitted(given: Sequence[Example], without: str = "") -> Model:
    """With so few examples, a weight of the wrong sign is chance. Its feature is left out."""
    kept = [one for one in given if one.group != without]
    features = sorted({name for one in kept for name in one.features})
    table = numpy.array([[float(one.features.get(name, 0)) for name in features] for one in kept])
    while True:
        model = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-8)
        model.fit(table, [one.is_right for one in kept], [one.weight for one in kept])
        found = dict(
            zip(features, (round(float(value), 2) for value in model.coef_[0]), strict=True)
        )
        wrong = [at for at, name in enumerate(features) if found[name] * _SIGNS.get(name, 0) < 0]
        if not wrong:
            return {"": round(float(model.intercept_[0]), 2)} | {
                k: v for k, v in found.items() if v
            }
        table[:, wrong] = 0


def episode_examples(history: History) -> Iterator[Example]:
    """Right: it states the labelled fix, or was labelled reusable. Each cause counts about once."""
    seen, times = set(), Counter(map(tuple, history.accepts.values()))
    for run in history.runs:
        root = run.session.cwd.replace("\\", "/").rstrip("/")
        for index, action in enumerate(run.actions):
            place = run.file, action.step.call_id
            if not action.diagnosis or (len(place[1]) >= 20 and place[1] in seen):
                continue
            seen.add(place[1])
            accept, verdict = history.accepts.get(place[1]), history.verdicts.get(place)
            for episode in Recovery(run.actions, index, root).episodes:
                ids = [call.step.call_id for call in episode.calls]
                if accept:
                    is_right = states_fix(episode.remedy.advice, accept)
                    weight = min(1, 3 / times[tuple(accept)])
                elif verdict:
                    is_right = verdict["verdict"] == "reusable" and verdict["fix_call_id"] in ids
                    weight = 1 if verdict["fix_call_id"] in ids else _UNREPEATED_WEIGHT
                elif place in history.labels:
                    is_right, weight = False, _UNREPEATED_WEIGHT
                else:
                    continue
                yield Example(history.group, episode.features, is_right, weight * _scale(history))


def questions(history: History) -> list[Asked]:
    """Play its sessions in order, by the weights that are in force."""
    memory, seen, found = Memory(), set(), {}
    for run in history.runs:
        analysis = analyse(run.session, run.actions, DEFAULT, 0)
        new = [one for one in analysis.failures if one.id not in seen]
        source = Source(entries_of(items_of(memory) if new else ()).get, _PROJECT)
        for one in new:
            found[one.call_id if len(one.call_id) >= 20 else (run.file, one.call_id)] = one, source
        for one in new:
            seen.add(one.id)
            told = one.at, one.program, one.problem, one.fix, one.refuted
            memory.add(_PROJECT, Outcome(analysis.id, *told))
    nothing = None, Source({}.get, _PROJECT)
    return [
        Asked(history, place[0], label, *found.get(place[1], found.get(place, nothing)))
        for place, label in history.labels.items()
    ]


def gate_examples(asked: Asked) -> Iterator[Example]:
    """A failure with a known cause is answered by the table, so it does not teach the gate."""
    if asked.failure:
        call, found = asked.candidates()
        lessons = [one for _, one in found.judged() if one.met and not found.known]
        for lesson in lessons:
            is_right = states_fix(lesson.remedy.advice, asked.label.get("accept", []))
            weight = _scale(asked.history) / len(lessons) ** 0.5
            weight *= 0.5 if asked.label["serve"] is None else 1
            features = gate.features(lesson, call, found.learned)
            yield Example(asked.history.group, features, is_right, weight)


def scores(everything: Sequence[Asked], gates: dict[str, Model], *, misses: bool) -> Iterator[str]:
    """As `yardsticks/score.py` counts them."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    heard: dict[str, dict[tuple[str, ...], bool]] = defaultdict(dict)
    for asked in everything:
        _use(weights.GATE, gates[asked.history.group])
        hint = asked.candidates()[1].hint((), asked.failure.at) if asked.failure else None
        label, n = asked.label, counts[asked.history.corpus]
        is_right = bool(hint and states_fix(hint.text, label.get("accept", [])))
        if hint:
            key = asked.history.name, asked.file, hint.text
            heard[asked.history.corpus][key] = is_right or heard[asked.history.corpus].get(
                key, False
            )
        if label["serve"]:
            n.update(repeats=1, served=is_right)
            n[_loss(asked, is_hinted=bool(hint))] += not is_right
        elif label["serve"] is False and label.get("lookalike", True):
            n.update(lookalikes=1, silent=not hint)
        if misses and not is_right and (hint or label["serve"]):
            print(_miss(asked, hint.advice if hint else ""), file=sys.stderr)
    for corpus, n in counts.items():
        right = sum(heard[corpus].values()) / max(1, len(heard[corpus]))
        yield (
            f"{corpus}: served {n['served'] / n['repeats']:.2f} of {n['repeats']}, hints right "
            f"{right:.2f} of {len(heard[corpus])}, lookalikes silent "
            f"{n['silent'] / max(1, n['lookalikes']):.2f}; lost: "
        ) + ", ".join(f"{k[5:]} {v}" for k, v in sorted(n.items()) if k.startswith("lost ") and v)


def _loss(asked: Asked, *, is_hinted: bool) -> str:
    """The first thing that stood between a repeat and its fix."""
    if not asked.failure:
        return "lost not seen as a failure"
    if is_hinted:
        return "lost another hint"
    found, accept = asked.candidates()[1], asked.label.get("accept", [])
    if any(states_fix(one.remedy.advice, accept) for _, one in found.judged()):
        return "lost under the gate"
    if any(states_fix(one.remedy.advice, accept) for one in found.learned):
        return "lost ruled out"
    return "lost no such lesson found"


def _miss(asked: Asked, advice: str) -> str:
    failure, label = asked.failure, asked.label
    said = f"{failure.command[:100]!r} {failure.problem.headline[:100]!r}" if failure else ""
    kind = _loss(asked, is_hinted=bool(advice))[5:] if label["serve"] else "noise"
    return f"{kind} | {asked.history.name} {label.get('lesson') or ''} | {said} | {advice[:130]}"


def _scale(history: History) -> float:
    return _STORY_WEIGHT if history.is_made_up else 1.0


def _use(table: Model, model: Model) -> None:
    table.clear()
    table.update(model)


def _write(worth: Model, gates: Model) -> None:
    path = Path(weights.__file__)
    text = path.read_text(encoding="utf-8")
    for name, model in (("WORTH", worth), ("GATE", gates)):
        start = text.index(f"{name} = {{")
        rows = "".join(f'    "{key}": {value},\n' for key, value in sorted(model.items()))
        text = f"{text[:start]}{name} = {{\n{rows}{text[text.index('}', start) :]}"
    path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shared", type=Path, help="the folder with the labels")
    add("--seal", nargs="+", default=[], metavar="PROJECT")
    add("--misses", action="store_true", help="list each miss on stderr")
    given = parser.parse_args()
    verdicts = given.shared / "learner/episodes.jsonl"
    stories = corpora.rows_in(given.shared / "yardsticks/stories.jsonl")
    found = [*corpora.stories("stories", stories), *corpora.stories("examples", examples.STORIES)]
    found += corpora.stories("own stories", corpora.rows_in(_OWN_STORIES))
    for name in ("history", "history-wide"):
        with TemporaryDirectory() as sessions, tarfile.open(given.shared / name / _ARCHIVE) as tar:
            tar.extractall(sessions, filter="data")
            found += corpora.histories(given.shared / name, Path(sessions), verdicts, given.seal)
    groups = sorted({history.group for history in found})

    episodes = [one for history in found for one in episode_examples(history)]
    worths = {group: fitted(episodes, group) for group in groups}
    asked = []
    for history in found:
        _use(weights.WORTH, worths[history.group])
        asked += questions(history)
    lessons = [example for one in asked for example in gate_examples(one)]
    gates = {group: fitted(lessons, group) for group in groups}
    print(*scores(asked, gates, misses=given.misses), sep="\n")
    _write(fitted(episodes), fitted(lessons))


if __name__ == "__main__":
    main()
