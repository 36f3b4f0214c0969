"""The errors of git that it does not label, or labels less plainly than their consequences."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import LABELLED, SUMMARY, Rule

RULES = (
    Rule(
        "git.conflict",
        ("\nCONFLICT (", "\nAutomatic merge failed", "ould not apply "),
        r"CONFLICT \([\w/ ]{1,30}\): (?:Merge conflict in (?P<file>.+))?|Automatic merge failed"
        r"|(?:error: c|C)ould not apply [0-9a-f]{7,40}",
        kind="git",
        says="merge conflict",
        meaning=m.CONFLICT,
        proof="always",
        # Each conflict is settled in its own way.
        weak=True,
        read=lambda found, _: found if "CONFLICT" in found.headline else found.demote(LABELLED),
    ),
    Rule(
        "git.rejected",
        ("\n! [rejected] ", "\n! [remote rejected] "),
        r"! \[(?:remote )?rejected\] .{1,400}? \((?P<reason>.+)\)$",
        rank=LABELLED + 5,
        kind="git",
        says="push rejected: {reason}",
        otherwise=m.GUARD,
    ),
    Rule(
        "git.ignored",
        ("\nThe following paths are ignored by",),
        kind="git",
        says="paths are ignored by .gitignore",
        meaning=m.VCS,
        read=lambda found, lines: found.about(next(lines.after(found.index, 1), "")),
    ),
    Rule(
        "git.nothing-to-commit",
        ("\nnothing to commit", "\nno changes added to commit", "\nnothing added to commit"),
        rank=LABELLED - 1,
        kind="git",
        says="nothing to commit",
        meaning=m.CHECKOUT,
        # `git status` ends in the same words.
        proof="never",
    ),
    Rule(
        "git.no-identity",
        (
            "\nAuthor identity unknown",
            "\nCommitter identity unknown",
            "unable to auto-detect email",
        ),
        r"\w{1,9} identity unknown|fatal: unable",
        kind="git",
        says="Author identity unknown",
        meaning=m.MISSING_SETTING,
    ),
    Rule(
        "git.consequence",
        ("\nerror: failed to push some refs", "\nfatal: Could not read from remote repository"),
        r"\w{5}: (?P<message>[\w ]{1,60})",
        rank=SUMMARY,
        kind="git",
        meaning=m.VCS,
    ),
)
