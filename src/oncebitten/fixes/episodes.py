"""All that a session did soon after a failure that may be its fix, and which of that is the best.

Each episode has a remedy and some features. A linear model, fitted by `fitting/fit.py`, gives the
chance that it is the fix and is worth reusing.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from oncebitten.core import weights
from oncebitten.core.failure import Fix
from oncebitten.core.programs import does_work, is_glue, is_viewer, names, once_per_stage
from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.words import is_blamed, plain_words, word_overlap
from oncebitten.fixes import setups, tool_fixes
from oncebitten.fixes.actions import SANDBOX_OPTIONS, WAITING_OPTIONS, Action, Run, entered
from oncebitten.fixes.command_pair import Weight
from oncebitten.fixes.differences import MAX_WORDS, Change, remedy_of
from oncebitten.fixes.false_fixes import is_unfounded, only_looks, why_false
from oncebitten.fixes.retries import Likeness, job, likeness, pieces
from oncebitten.fixes.risks import risk_of
from oncebitten.fixes.setups import Relevance
from oncebitten.fixes.shell_fixes import Search, is_hushed
from oncebitten.fixes.wording import worded

#: Nearly all fixes come within so many commands.
_COMMANDS = 10
_CALLS = 40
#: Something that is unlike the failed command is an answer to it only if it comes so soon.
_SOON = 4
_MAX_RUNS = 30
_MAX_STEPS = 3
_GIT_SET_UP = names("git config, git lfs, git sparse-checkout, git submodule")
#: What was run before the failure shows what is routine.
EARLIER_CALLS = 40

Features = dict[str, float]


@dataclass(slots=True)
class Episode:
    remedy: Remedy
    calls: list[Action]
    #: The call that showed the error gone, or else the last of `calls`.
    verify: Action
    features: Features

    @property
    def worth(self) -> float:
        return weights.chance(weights.WORTH, self.features)


@dataclass(slots=True)
class Aftermath:
    episodes: list[Episode] = field(default_factory=list)
    #: The keys of the remedies that were tried in vain.
    refuted: list[str] = field(default_factory=list)


def aftermath(
    search: Search, earlier: Sequence[Action], later: Sequence[Action], paired: Fix | None
) -> Aftermath:
    """`paired` is the fix that `search` found, which is one more piece of evidence."""
    failed, problem = search.trail.failed, search.trail.problem
    if failed.kind == "shell":
        found = _Follower(search, earlier).follow(later[:_CALLS])
    else:
        found = Aftermath()
        for rank, (action, remedy, is_named) in enumerate(
            tool_fixes.remedies(failed, later, search.trail.root), 1
        ):
            features = {"tool": 1, "rank": math.log(rank), "named": is_named, "worked": 1}
            found.episodes.append(Episode(worded(remedy), [action], action, dict(features)))
    about = {
        f"cause {problem.cause}": 1,
        "weak": problem.weak,
        "in source": bool(problem.files),
        "just edited": any(one.kind == "edit" for one in earlier[-2:]),
        "paired edit": bool(paired and paired.kind == "edit"),
    }
    found.episodes = [one for one in found.episodes if not why_false(one.remedy, problem)]
    for one in found.episodes:
        is_paired = (
            paired and paired.kind != "edit" and one.calls[-1].step.call_id in paired.call_ids
        )
        is_paired = is_paired and paired and (paired.kind == "setup") == (one.remedy.kind == "step")
        one.features |= about | {f"kind {one.remedy.kind}": 1, "paired": bool(is_paired)}
        one.features["asked"] = one.calls[0].step.prompt != failed.step.prompt
    return found


class _Follower:
    """Follows the commands after a failed one, until it has worked or the agent has moved on."""

    def __init__(self, search: Search, earlier: Sequence[Action]) -> None:
        self._search, trail = search, search.trail
        self._failed, self._diagnosis = trail.failed, trail.diagnosis
        self._problem, self._root = trail.problem, trail.root
        self._suspects = _short(self._suspects_of(trail.suspects))
        self._own = {run.stage.text for run in self._failed.runs}
        self._earlier = " \n".join(one.step.command[:400] for one in earlier if one.worked)
        self._found = Aftermath()
        #: What has been changed since the error last came, each with its features.
        self._steps: list[tuple[Action, Run, Features]] = []
        self._exports: list[Run] = []
        self._edits = self._rank = 0
        self._moved = "", ""

    def follow(self, later: Sequence[Action]) -> Aftermath:
        for action in later if self._suspects else ():
            self._edits += action.kind == "edit" and action.worked
            if action.kind != "shell" or not action.runs:
                continue
            self._rank += 1
            if self._rank > _COMMANDS:
                break
            if self._consider(action):
                return self._found
        self._add_steps(None, {})
        return self._found

    def _suspects_of(self, suspects: list[Run]) -> list[Run]:
        """With a command of the chain that the error names, which the status may not show."""
        runs = self._failed.runs[:_MAX_RUNS]
        named = [r for r in runs if any(is_blamed(w, self._problem) for w in r.words[:20])]
        is_placed = self._diagnosis.position is not None and bool(suspects)
        return (suspects if is_placed else named or suspects)[-2:]

    def _consider(self, action: Action) -> bool:
        """Say whether the failed command has now worked as it was."""
        if action.options.keys() - self._failed.options.keys() & set(SANDBOX_OPTIONS):
            self._steps = []
            return True  # whatever else changed, that may be what did it
        runs = self._placed(action)
        pairs = [(old, new) for old in self._suspects for new in runs if self._may_follow(old, new)]
        old, new = max(pairs, key=lambda pair: _closeness(*pair), default=(self._suspects[0], None))
        degree = likeness(old, new, self._diagnosis) if new else Likeness.NONE
        is_retry = new is not None and (degree >= Likeness.VARIANT or old.program == new.program)
        lead_in = self._note_steps(action, runs[: runs.index(new)] if new and is_retry else runs)
        if self._search.meets_error(action):
            self._note_vain(action, self._change(old, new) if new and is_retry else None)
            return False
        if old.tool == "cd" and (remedy := self._cd_dropped(old, action)):
            self._add(remedy, [action], action, {"named": 1, "worked": 1, "near": 1})
            return True
        if new is None:
            return False
        change = self._change(old, new)
        if not self._has_run(action, new, degree):
            return False
        is_same = degree == Likeness.SAME and old.stage.heredoc == new.stage.heredoc
        if degree >= Likeness.SAME_JOB:
            unchanged = not any(one.weight > Weight.INCIDENTAL for one in change.differences)
            self._add_steps(action, {"same again": is_same, "changed too": not unchanged}, lead_in)
        if degree >= Likeness.VARIANT and change.is_same_program:
            # Since it came back to the command, the others were no stand-ins for it.
            kept = (one for one in self._found.episodes if not one.features.get("other program"))
            self._found.episodes = list(kept)
        self._add_change(action, change, degree)
        if is_retry and not is_same:  # it may turn out to be a step towards the failed one
            self._note_steps(action, [new])
        if not is_retry and self._rank <= _SOON:
            others = (run for run in runs if does_work(run.stage) and self._may_follow(old, run))
            others = (run for run in others if run.program != "git add")
            if (other := next(others, None)) and other is not new:
                self._add_change(action, self._change(old, other), Likeness.NONE)
        if is_retry and (remedy := self._option_changed(action, old)):
            self._add(remedy, [action], action, {"named": 1, "worked": 1, "near": 1})
        if is_same and not change.differences:
            for episode in self._found.episodes:
                episode.features["worked as it was"] = episode.remedy.kind != "step"
        return is_same

    def _placed(self, action: Action) -> list[Run]:
        """Its commands, in the folder of an earlier `cd` that the client's record does not show."""
        runs, (start, folder) = _short(action.runs[:_MAX_RUNS]), self._moved
        if len(runs) == 1 and runs[0].tool == "cd" and runs[0].operands and action.worked:
            self._moved = (
                action.cwd,
                entered(action.cwd, runs[0].operands[-1]),
            )
        return [
            replace(run, folder=folder)
            if folder and run.folder == start and not run.follows_cd
            else run
            for run in runs
        ]

    def _may_follow(self, old: Run, new: Run) -> bool:
        """The rest of the failed chain is no answer to it, and a formatter is a step."""
        if is_glue(new.stage) and new.tool != old.tool:
            return False
        if setups.is_repair(new) and not setups.is_repair(old):
            return False
        return new.words == old.words or new.stage.text not in self._own

    def _change(self, old: Run, new: Run) -> Change:
        output = self._diagnosis.output
        return Change(old, new, self._problem, self._root, output, tuple(self._exports))

    def _has_run(self, action: Action, run: Run, degree: Likeness) -> bool:
        """Whether it got past the error, if only to meet a fault in the code."""
        if action.diagnosis is None:
            return not is_hushed(action, run) and action.step.status != "unknown"
        if self._search.shows_error_gone(action, run, max(degree, Likeness.VARIANT)):
            return True
        # A call that was refused, and now fails at its work, has been put right.
        was, now = self._problem, action.diagnosis.problem
        is_other = now and now.cause != "usage" and now.category != was.category
        is_reached = action.diagnosis.position in (None, run.position)
        return bool(was.cause in ("usage", "setup") and degree and is_other and is_reached)

    def _note_steps(self, action: Action, runs: list[Run]) -> list[Run]:
        """Note what these commands changed. Gives those that were put in front of a retry."""
        fresh = [run for run in runs if run.stage.text not in self._own]
        position = action.diagnosis.position if action.diagnosis else None
        for run in fresh:
            has_worked = action.worked or (position is not None and run.position < position)
            if run.tool == "export":
                self._exports.append(run)
            elif setups.edits_files(run):
                self._edits += has_worked
            elif (setups.changes_state(run) or setups.is_file_command(run)) and not only_looks(
                run.stage
            ):
                if has_worked or (position is None and action.diagnosis):
                    when = {"rank": math.log(self._rank), "edits": bool(self._edits)}
                    self._steps.append((action, run, when | {"worked": has_worked}))
                elif run.position == position and (remedy := self._step_remedy([run])):
                    self._found.refuted.append(remedy.key)
        is_retried = len(runs) < len(action.runs)
        return [
            run
            for run in fresh
            if is_retried and not is_viewer(run.stage) and run.tool not in ("cd", "export", "sleep")
        ]

    def _note_vain(self, action: Action, change: Change | None) -> None:
        steps = [run for _, run, _ in self._steps[-_MAX_STEPS:]]
        self._found.episodes = [one for one in self._found.episodes if one.remedy.kind != "step"]
        # A check may find other faults too. The formatter has still mended its own.
        outputs = (one.diagnosis.output.lower() for one in (self._failed, action) if one.diagnosis)
        if ["format" in output for output in outputs] == [True, False]:
            self._add_steps(None, {})
            steps = [run for run in steps if not setups.is_repair(run)]
        tried = [self._step_remedy([run]) for run in steps]
        tried.append(remedy_of(change) if change else None)
        self._found.refuted += [remedy.key for remedy in tried if remedy]
        self._steps, self._rank = [], max(0, self._rank - _SOON)

    def _add_change(self, action: Action, change: Change, degree: Likeness) -> None:
        old, new = change.old, change.new
        is_other = not change.is_same_program
        if (is_other and not self._may_stand_in(old, new, degree)) or not (
            remedy := remedy_of(change)
        ):
            return
        if "$env:" in action.step.command and "$env:" not in self._failed.step.command:
            return  # PowerShell's variables changed too
        if (is_unfounded(remedy, self._diagnosis.output) or action.told_of_loss) and not risk_of(
            remedy
        ):
            return
        weight = change.differences[0].weight
        kept = [word for word in old.operands if word in new.stage.text]
        brought = [word for word in plain_words(" ".join(remedy.new)) if word not in old.words]
        features = {
            "named": weight == Weight.NAMED_BY_ERROR,
            "incidental": weight == Weight.INCIDENTAL,
            "rivals": sum(one.weight == weight for one in change.differences) > 1,
            "likeness": _similarity(old, new),
            "near": degree >= Likeness.VARIANT,
            "other program": is_other,
            "stands in": is_other and degree > Likeness.NONE,
            "same job": is_other and (job(old) == job(new) != "" or self._has_same_verb(old, new)),
            "same tool": is_other and old.tool == new.tool,
            "operands kept": len(kept) / len(old.operands) if old.operands else 0.5,
            "operands swapped": len(kept) < len(old.operands) and not is_other,
            "told": any(len(w) > 3 and w in self._diagnosis.output for w in brought),
            "routine": is_other and new.program in self._earlier,
            "both look": is_viewer(old.stage) and is_viewer(new.stage),
            "a path": remedy.kind == "replace" and "missing-file" in self._problem.tags,
            "drops": bool(remedy.old) and not remedy.new,
            "script": bool(old.stage.heredoc) or "-c" in old.words[:2] or "-e" in old.words[:2],
            "after steps": any(self._bearing(run) >= Relevance.LIKELY for _, run, _ in self._steps),
            "worked": action.worked,
            "worked before": old.stage.text in self._earlier,
            "unplaced": self._diagnosis.position is None,
        }
        is_prompt = action.worked and self._rank <= _SOON and not (self._edits or self._steps)
        is_alone = len(change.differences) == 1 and len(kept) == len(old.operands)
        features["only change"] = is_prompt and is_alone and not (is_other and not degree)
        self._add(remedy, [action], action, dict(features))

    def _may_stand_in(self, old: Run, new: Run, degree: Likeness) -> bool:
        """Whether something ties another program to the failed one's goal, and it is no step."""
        verbs = [run.program.rpartition(" ")[2] for run in (old, new)]
        is_alike = verbs[0] == verbs[1] or setups.is_preparation(old)
        if not (is_alike or self._has_same_verb(old, new)) and (
            setups.is_preparation(new) or self._bearing(new) > Relevance.SAME_TOOL
        ):
            return False
        if new.stage.heredoc or (setups.is_repair(old) and not setups.is_repair(new)):
            return False
        if not degree and _is_substituted(new) and not _is_substituted(old):
            return False  # it only gives a value to another command
        if self._rank <= _SOON and self._has_same_verb(old, new):
            return True
        if degree or self._rank > _SOON:
            return bool(degree)
        if job(old) and job(new):
            return job(old) == job(new)
        shared = pieces(old) & pieces(new)
        if shared and (old.tool == new.tool or 2 * len(shared) >= len(pieces(old))):
            return True
        if old.tool == new.tool:
            is_refused = any(is_blamed(word, self._problem) for word in old.arguments)
            is_misuse = "usage" in self._problem.tags
            return is_refused and is_misuse and old.words[0] == new.words[0]
        # With nothing of its own to carry over, any command could pass for it.
        is_refused = any(is_blamed(w, self._problem) for w in [*old.program.split(), *old.flags])
        return self._rank <= 2 and is_refused and is_viewer(old.stage) and is_viewer(new.stage)

    def _has_same_verb(self, old: Run, new: Run) -> bool:
        """Whether it does what the failed one was refused: `git commit` for `acme commit-docs`."""
        said = [
            *old.program.split()[1:],
            *(w for w in old.operands[:3] if is_blamed(w, self._problem)),
        ]
        said = [word for word in said if word != "run"]
        named = [*new.program.split()[1:], *(new.operands[:1] if old.tool == new.tool else ())]
        verbs = {
            verb for word in named if word not in old.words for verb in re.split("[-:._]", word)
        }
        verbs |= {*new.program.split()[1:]} - {"run"} if old.tool != new.tool else set()
        is_shared = any(len(verb) > 3 and verb in word for verb in verbs for word in said)
        return is_shared and self._problem.cause == "usage"

    def _add_steps(
        self, verify: Action | None, known: Features, lead_in: Sequence[Run] = ()
    ) -> None:
        """Each step since the error last came, and the few that belong together."""
        steps, self._steps = self._steps, []
        if verify is None:  # only a formatter shows by itself that it has done its job
            steps = [one for one in steps if setups.is_repair(one[1])][:1]
        for chosen in self._groups(steps, lead_in):
            action, last, features = next(one for one in steps[::-1] if one[1] in chosen)
            if not (remedy := self._step_remedy(chosen)):
                continue
            if action.told_of_loss and not risk_of(remedy):
                continue  # only its output shows the harm, so nobody could vet it
            bearing = max(map(self._bearing, chosen))
            if "conflict" in self._problem.tags and last.program in ("git add", "git commit"):
                continue  # it only records how the conflict was settled
            if known.get("changed too") and bearing < Relevance.PLAIN:
                continue  # the change to the command explains it as well
            others = [one for _, one, _ in steps if one not in chosen]
            is_alone = not any(one in lead_in or last not in lead_in for one in others)
            is_alone = is_alone and bool(known.get("same again")) and not self._edits
            if bearing < Relevance.LIKELY and not (is_alone and self._may_bear(last)):
                continue
            features = features | known | {
                "verified": verify is not None,
                "named": bearing == Relevance.PLAIN,
                "suits": bearing >= Relevance.LIKELY,
                "outdone": any(self._bearing(run) > bearing for _, run, _ in steps),
                "steps": math.log(len(steps)),
                "several": len(chosen) > 1,
                "put in front": last in lead_in,
                "repair": setups.is_repair(last),
                "git step": last.tool == "git" != self._suspects[-1].tool,
                "told": " " in last.program and last.program in self._diagnosis.output,
                "routine": last.stage.text in self._earlier,
                "only step": verify is not None and len(steps) == len(chosen) and not self._edits,
            }  # fmt: skip
            calls = list(dict.fromkeys(one[0] for one in steps if one[1] in chosen))
            self._found.episodes.append(Episode(remedy, calls, verify or action, features))

    def _may_bear(self, step: Run) -> bool:
        """Whether a step with no visible tie to the error may have cleared it all the same."""
        failed, problem = self._suspects[-1], self._problem
        if problem.cause == "transient" or "test" in problem.tags or is_viewer(failed.stage):
            return False  # it may pass by itself, or by another's doing
        is_lacking = problem.cause == "setup" or "missing-file" in problem.tags
        is_own_tool = step.tool == failed.tool and " " in step.program
        if not (is_lacking or is_own_tool or setups.is_constructive(step)):
            return False
        is_for_git = step.tool in ("git", "gh") and step.program not in _GIT_SET_UP
        return not is_for_git or self._suspects[-1].tool in ("git", "gh")

    def _groups(
        self, steps: list[tuple[Action, Run, Features]], lead_in: Sequence[Run]
    ) -> Iterator[list[Run]]:
        runs = [run for _, run, _ in steps]
        # One that needs the shell's options around it, as `set -a; . ./.env` does, keeps them.
        if len(lead_in) <= _MAX_STEPS and any(run.words[:2] == ["set", "-a"] for run in lead_in):
            yield from [list(lead_in)] if set(lead_in) & set(runs) else ()
            return
        best = max(map(self._bearing, runs), default=Relevance.NONE)
        telling = [run for run in runs if self._bearing(run) == best >= Relevance.LIKELY]
        if 1 < len(telling) <= _MAX_STEPS:
            yield telling
        yield from ([run] for run in runs[:_SOON] + runs[_SOON:][-_SOON:])

    def _bearing(self, run: Run) -> Relevance:
        return setups.bearing(run, self._suspects[-1], self._diagnosis)

    def _step_remedy(self, runs: Sequence[Run]) -> Remedy | None:
        return setups.remedy_of(runs, self._suspects[-1], self._problem, self._root)

    def _cd_dropped(self, cd: Run, action: Action) -> Remedy | None:
        is_there = cd.operands and cd.folder.endswith("/" + cd.operands[0].strip("./"))
        rest = [run for run in self._failed.runs if run.position > cd.position][:1]
        if is_there and rest and action.worked and rest[0].program in action.step.command:
            return worded(Remedy(key="already there", advice="", kind="folder", old=("cd",)))
        return None

    def _option_changed(self, action: Action, old: Run) -> Remedy | None:
        """The client was told to wait longer for the command, or to give it no terminal."""
        before, needs = self._failed.options, tuple(old.program.split())
        if "tty" in before.keys() - action.options.keys():
            return worded(Remedy(key="give no tty", advice="", kind="input", old=("tty",)))
        if "command timed out" not in self._problem.headline.lower():
            return None
        for name in WAITING_OPTIONS:
            value, was = action.options.get(name, ""), before.get(name, "0")
            if value == "true" != was or (
                value.isdecimal() and was.isdecimal() and int(value) > int(was)
            ):
                given = (f"{name}: {value}",)
                return worded(
                    Remedy(key=f"give {name}", advice="", kind="input", new=given, needs=needs)
                )
        return None

    def _add(self, remedy: Remedy, calls: list[Action], verify: Action, known: Features) -> None:
        features = known | {"rank": math.log(max(1, self._rank)), "edits": bool(self._edits)}
        self._found.episodes.append(Episode(remedy, calls, verify, features))


def _short(runs: list[Run]) -> list[Run]:
    return [run for run in runs if len(run.words) <= MAX_WORDS]


def _is_substituted(run: Run) -> bool:
    """Whether it is inside a `$(…)` among another command's arguments."""
    return any(
        run.stage in inner.leaves(substituted=True)
        for stage in run.part.leaves()
        if stage.words
        for inner in stage.substitutions
    )


def _closeness(old: Run, new: Run) -> float:
    is_inside = old.tool in new.first_names or new.tool in old.first_names
    return _similarity(old, new) + 0.3 * (old.program == new.program) + 0.2 * is_inside


def _similarity(old: Run, new: Run) -> float:
    return word_overlap(_start_of(old), _start_of(new))


@once_per_stage
def _start_of(run: Run) -> str:
    return " ".join(run.words[:40])[:600]
