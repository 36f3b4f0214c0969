"""How a session got past one failure: the calls that did it, and the advice that they give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from oncebitten.causes.match import cause_of
from oncebitten.core.failure import Fix, FixKind
from oncebitten.core.remedy import Remedy, known_remedy
from oncebitten.diagnose.words import plain_words
from oncebitten.fixes import episodes, shell_fixes, tool_fixes
from oncebitten.fixes.actions import Action
from oncebitten.fixes.episodes import Episode
from oncebitten.fixes.risks import risk_of_commands
from oncebitten.fixes.setups import is_repair_command

#: An episode that is worth less gives no advice, however often it is seen.
LEAST_WORTH = 0.25
#: One that is worth more is the fix, whatever else was done.
SURE_WORTH = 0.5
#: A known cause is got past within so many calls of the same kind.
_CURE_CALLS = 5
_FIX_KINDS: dict[str, FixKind] = {"step": "setup", "folder": "directory"}


class Recovery:
    def __init__(self, actions: Sequence[Action], index: int, root: str) -> None:
        """Of the failed action at `index`."""
        failed = self._failed = actions[index]
        # A call from the same reply was made before the agent had seen the error.
        self.answers = [
            one
            for one in actions[index + 1 : index + 1 + shell_fixes.WINDOW_CALLS]
            if one.step.status != "cancelled" and not (0 != failed.step.turn == one.step.turn)
        ]
        search = shell_fixes.Search(failed, root)
        self._diagnosis = search.trail.diagnosis
        if failed.kind == "shell":
            self._paired = search.find_fix(self.answers)
        else:
            self._paired = tool_fixes.find_fix(failed, self.answers, root)
        earlier = actions[max(0, index - episodes.EARLIER_CALLS) : index]
        found = episodes.aftermath(search, earlier, self.answers, self._paired)
        self.episodes = found.episodes
        self.tried, self.refuted = tuple(search.tried), tuple(dict.fromkeys(found.refuted))

    def fix(self) -> Fix | None:
        """With the best episode's advice, or else a known cause's."""
        known, cure = self._known_cause()
        worthy = [one for one in self.episodes if not known or _adds_to(one.remedy, known)]
        best = max(worthy, key=lambda one: one.worth, default=None)
        if best and best.worth >= LEAST_WORTH:
            remedy = best.remedy.but(worth=round(best.worth, 2), cause=known.cause if known else "")
            return self._with_remedy(remedy, best)
        if known and cure:
            return self._with_remedy(known, Episode(known, [cure], cure, {}))
        return self._paired

    def _with_remedy(self, remedy: Remedy, episode: Episode) -> Fix:
        paired, ids = self._paired, tuple(action.step.call_id for action in episode.calls)
        kind = _FIX_KINDS.get(remedy.kind, "command")
        if paired and paired.call_ids:
            is_same = ids[-1] in paired.call_ids and paired.kind != "edit"
            if not is_same and (remedy.worth or 0) < SURE_WORTH:
                is_edit = paired.kind == "edit" and not remedy.cause
                return paired if is_edit else replace(paired, remedy=remedy, summary=remedy.advice)
        verify = episode.verify.step
        return Fix(kind, ids, verify.call_id, remedy.advice, remedy, verify.at)

    def _known_cause(self) -> tuple[Remedy | None, Action | None]:
        """With the call that got past it: one that worked, and took up the same thing again."""
        found, is_shell = self._diagnosis, self._failed.kind == "shell"
        cause = cause_of(found.command, found.output, is_shell=is_shell)
        if cause is None:
            return None, None
        words = {word for word in plain_words(found.command[:2000]) if len(word) > 2}
        later = [one for one in self.answers[:40] if one.kind in ("shell", self._failed.kind)]
        for action in later[:_CURE_CALLS]:
            if is_shell and self._is_drastic(action):
                break  # no way past it that the table would advise
            is_again = not is_shell or not words.isdisjoint(plain_words(action.step.command[:2000]))
            if is_again and (action.worked or _has_other_fault(action)):
                return known_remedy(cause.name, cause.advice), action
        return None, None

    def _is_drastic(self, action: Action) -> bool:
        """Whether it did something risky that the failed command did not."""
        tools = {run.program for run in self._failed.runs}
        fresh = (run.stage.text for run in action.runs[:20] if run.program not in tools)
        return bool(risk_of_commands(tuple(fresh)))


def _has_other_fault(action: Action) -> bool:
    """Whether it got as far as a fault in the code."""
    found = action.diagnosis
    is_in_code = bool(found and found.problem and found.problem.cause == "code")
    return bool(found and is_in_code and not cause_of(found.command, found.output))


def _adds_to(remedy: Remedy, known: Remedy) -> bool:
    """Whether it shows how the cause is cured here, in a way that the table does not say."""
    # Another name for the program is one, but not another command.
    is_renamed = (
        remedy.kind == "replace"
        and bool(remedy.old)
        and remedy.commands[0].startswith(
            remedy.failed.replace(remedy.old[0], remedy.new[0], 1)
            .partition(" 2>")[0]
            .partition(" |")[0]
        )
    )
    is_local = is_renamed or remedy.kind in ("wrap", "variable", "step")
    if any(map(is_repair_command, remedy.new)):
        return False
    return is_local and not all(f"`{one}`" in known.advice for one in remedy.new + remedy.variables)
