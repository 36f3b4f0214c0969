"""The five tables that revision 0014 made one. Recovery still meets them in older files."""

#: For each table, the columns of `verdicts` that it fills, and with what.
COLUMNS = {
    "corrections": {
        "kind": "'correction'",
        "project_id": "project_id",
        "target": "fingerprint",
        "detail": "failure_id",
        "created_at": "created_at",
        "text": "text",
        "command": "command",
        "by_agent": "by_agent",
        "is_global": "is_global",
        "is_from_file": "is_from_file",
    },
    "pattern_marks": {
        "kind": "'mark'",
        "project_id": "project_id",
        "target": "fingerprint",
        "detail": "kind",
        "created_at": "created_at",
        "reason": "reason",
        "advice": "advice",
    },
    "merges": {
        "kind": "'merge'",
        "project_id": "project_id",
        "target": "fingerprint",
        "merged_into": "merged_into",
    },
    "approvals": {"kind": "'approval'", "project_id": "project_id", "target": "seal"},
    "forgotten": {"kind": "'forgotten'", "project_id": "0", "target": "id"},
}
