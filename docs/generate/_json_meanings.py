"""What json.md says of a field whose name does not say it, by heading and then by path.

The path "" is for what stands above the table.
"""

MEANINGS = {
    "failure": {
        "command": "The part that failed, or the whole line where that can't be told",
        "full_chain": "The whole line",
        "failed_at": "The part's place in it, from 1",
        "error": "Its output",
        "correction": "What the hook would advise if it came again",
        "corrected_by": "`person` or `agent`; `null` for learned advice",
        "source": "`project` or `global`",
        "path": "The capture file or transcript",
        "headline": "The line that names the error",
        "masked": "It failed yet reported success, as behind a pipe",
        "tried": "What was done after it that did not clear it",
        "trusted": "`false` if its file came with the repository and waits for `trust`",
        "withheld": "Why its fix is kept from agents",
        "fix_call_ids": "The calls that fixed it, by the transcript's own ids",
        "verify_call_id": "The call that showed it fixed",
        "reusable": "The fix is worth advising",
        "solution": "What its own session did, unless that is withheld",
    },
    "pattern": {
        "solution": "The advice that a hint would give",
        "category": "`infra:network`, `infra:resource`, `infra:permission`, `runtime:import`, "
        "`runtime:type`, `runtime:state`, `api:auth`, `api:validation`, `api:ratelimit`, "
        "`cost:burn`, `loop:hook`, `loop:infinite` or `other`",
        "tags": "Other categories that fit, and words such as `flaky`, `scope:system`, "
        "`scope:agent:NAME` and `security:DOMAIN`",
        "confidence": "From 0 to 1",
        "resolution_rate": "The share of occurrences that were fixed",
        "priority": "Occurrences times recency; tripled for several agents, a tenth if weak",
        "wasted_calls": "Calls spent on it in every occurrence but the first",
        "weak": 'The error says too little, as "exit 1" does',
        "windows": "Occurrences in the last hour, day and week",
        "withheld": "The risk of a fix that waits for `approve`",
        "last_matched": "When the error was last seen, or its advice last used",
        "hit_count": "Occurrences that were not analysed again, as it was trusted already",
        "reason": "Why it is stale or invalid",
        "origin": "Whose word the solution is: `observed`, `reported`, `person` or `agent`",
        "worked": "Sessions in which the solution worked",
        "tried": "Sessions in which it was tried",
        "confidence_terms": "The factors of the confidence, before they are weighted",
        "incident": "It came three times in the last hour",
    },
    "pattern in full": {
        "learnings": "The error in each of its latest sessions",
        "told": "By `hint` and `briefing`",
        "fingerprints": "More than one after a `merge`",
    },
    "diagnosis": {
        "failure": "Whether it counts as one",
        "command": "Redacted, as it would be stored. So is `output`",
        "position": "Of the part that failed, from 1. Parts end at `&&`, `||`, `;` and newlines",
        "reason": "Why it is a failure, or none",
    },
    "advice counts": {
        "given": "Lessons that agents were told",
        "judged": "Those whose session's transcript has been read",
        "matched": "The session met the error, or ran its program",
        "followed": "A later call did what the advice quotes",
        "worked": "That call worked, and was the fix or kept the error away",
        "failed": "The error came after it",
    },
    "metric": {
        "value": "`null` without data, and so is `ok`. A rate is from 0 to 1",
        "direction": "Whether the value must be `above` or `below` the target",
        "unit": "`ratio` or `usd`",
    },
    "finding": {"subject": "The agent, stream or session"},
    "learned": {
        "": "Counts what was new.",
        "unknown_records": "Kinds of record that no reader knows. Any calls in them were missed",
    },
    "exchange": {
        "": "Only on a host of a fleet.",
        "verdicts": "Corrections, marks, merges and approvals that the server took",
        "waiting": "What it has yet to take",
        "snapshot": "`new` or `unchanged`; `null` if the lessons could not be fetched",
    },
    "effects": {
        "repeats": "Occurrences of an error after its first",
        "repeats_answered": "Those that got a hint",
        "with_hint": "Repeats that were got past, and the calls that this took",
        "without_hint": "The same, for errors that have advice. These are counts, not savings",
    },
    "health figures": {
        "project": "`null` for the whole store",
        "metrics.reporting_rate": "Sessions with a report or a transcript, of all that started",
        "metrics.learning_extraction_rate": "Of sessions with errors, those that gave a learning",
        "metrics.learning_reuse_rate": "Of judged lessons, those that matched the task",
        "metrics.false_positive_rate": "Of all learnings, those of invalid patterns",
        "metrics.staleness_ratio": "Of all patterns, the stale ones",
        "metrics.tier2_cost_per_session": "What the optional LLM cost for a session",
        "metrics.tier3_cost_per_cycle": "What it cost for a run of `synthesize`",
    },
    "change of settings": {
        "part": "`hook`, `mcp` or `skill`",
        "action": "`installed`, `updated`, `unchanged`, `removed`, `absent` or `kept`",
    },
    "doctor": {
        "rebuilt": "`null` unless the database was damaged",
        "rebuilt.salvaged": "Rows read from the old file or its backup, by table, less cost "
        "and loop findings",
        "rebuilt.incomplete": "Tables that may lack their latest rows",
        "rebuilt.knows_forgotten": "If not, no transcript was read, as that would undo `forget`",
    },
    "report": {
        "": "The file is still written.",
        "project": "`null` for the whole store",
        "sessions": "Those that had a failure",
        "timeline.failures": "A count for each of `starts`",
        "timeline.kinds": "The same, with `other` split by tag",
        "fixed": "Repeats with a fix. `ids` are the costliest",
        "lessons.costliest": "The page's rows. `scope` is `machine` or `project`",
        "lessons.costliest[].is_hinted": "False if the hook would give no hint of its fix",
        "general": "Repeats that are too general for one fix",
        "stops": "The guard's on this machine, in the last `days`",
        "incidents.latest[].sessions": "The most in one hour",
        "sessions_by_agent": "By id, and then by agent",
        "patterns": "By id",
        "patterns.*.hold": "Why its fix is not served: `risky`, `untrusted`, `gone` or `invalid`",
    },
    "stats": {"captures": "Failures that have a file", "by_program": "Failures, the most first"},
    "explain": {"why": "Why it gets that hint, or none"},
    "explain --jsonl": {"": "A line for each `{id, command, output, exit_code}` on stdin."},
    "brief": {"tokens": "An estimate", "lessons[].score": "How well it suits the task"},
    "replay": {
        "": "One for each real failure. With `--jsonl`, each is a line.",
        "hint": "The hook's exact text, from earlier sessions alone",
        "briefed": "The session's briefing held this pattern",
        "repeat": "It is this session's first meeting with an error that an earlier one met",
        "fix_call_ids": "From here on, what this session then showed, as in a [failure](#failure)",
    },
    "replay --stops": {
        "": "One for each call that the guard would have stopped. With `--jsonl`, each is a line.",
        "failed": "Whether the call did fail",
    },
    "review": {
        "": "The queue. Nothing is asked or ruled.",
        "origin": "`observed`, `reported`, `agent`, `llm` or `repository`",
        "value": "Its rank: sessions plus wasted calls, fading with age",
    },
    "correct": {
        "": "For a failure's id, a [failure](#failure). Where an agent's sandbox puts off the "
        "write, this and `invalidate` give `{id, stored: false, deferred: true}`."
    },
    "show": {
        "": "For a failure's id, a [failure](#failure). For that of a rule, a shared lesson or a "
        "fleet's lesson, "
        "`{id, kind, source, project, pattern, text, path, trusted, how_to_change}`."
    },
    "forget": {
        "files_out_of_reach": "On another host, or not mounted. They are never indexed again",
        "others_left": "Other failures with the same error",
    },
    "suggest": {"cure": "The text to add", "target": "The file that it goes in"},
    "share": {"files[].change": "`created`, `removed`, `unchanged` or `kept`"},
    "join": {
        "": "Those now joined, or that left. With no argument, a list of these for each join."
    },
    "capture": {
        "": "`null` if nothing was captured.",
        "also": "The other parts of the chain that failed",
    },
    "run": {"": "`null` if nothing was captured. The command's own output goes to stderr."},
    "sync --leave": {"unsent": "What had yet to be sent"},
    "import": {"unchanged": "Failures that were stored already, or were forgotten"},
    "export": {"": "Without `--output`, the [export's records](formats.md) in one list."},
    "trust": {"files[].text": "What a lesson or rule tells the agent"},
    "synthesize": {
        "patterns": "How many there are of each status",
        "newly_validated": "Since this machine's previous run. So is `newly_stale`",
        "folded": "Learnings that the [retention](settings.md#retention) folded into sums",
    },
    "sweep": {
        "newly_stale": "Since this machine's previous sweep. So is `revived`",
        "checkouts[].skipped": "Why it was no evidence",
    },
    "prune": {
        "spared": "Kept for their corrections",
        "fixes_kept": "Files deleted whose failure stays in the database, as evidence",
    },
    "reindex": {"regrouped": "Failures whose fingerprint changed"},
    "redact --stored": {
        "": "Counts what held a secret.",
        "skipped": "What could not be read or changed, and so may still hold one",
    },
    "token create": {"token": "The secret, which is never shown again"},
    "enqueue": {"id": "The stream entry's", "findings": "Why it was refused"},
    "dispatch": {
        "failed": "Attempts, not tasks",
        "waiting": "Tasks that were blocked when it had nothing else to do",
        "reports": "Their paths",
    },
    "fleet check": {
        "": "A part that was not read is `null`.",
        "spend.daily_cost": "In the last 24 hours",
        "spend.agents": "In the last hour",
        "spend.sessions": "The hundred dearest that ended in the last hour",
        "streams[].agent": "`null` for the system's stream",
        "streams[].groups[].pending": "Entries given and not acknowledged",
        "streams[].groups[].lag": "Entries not yet given",
    },
}
