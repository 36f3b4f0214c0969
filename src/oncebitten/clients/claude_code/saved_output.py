"""Read the end of an output that Claude Code saved to a file for its length. Light."""

from __future__ import annotations

import posix

from oncebitten.core import bounded

_FOLDER = "tool-results"
#: As much as Claude Code keeps of the start.
_TAIL_BYTES = 30_000
_KIND_BITS, _PLAIN, _DIRECTORY = 0o170000, 0o100000, 0o040000


def with_its_end(start: str, saved_path: object, transcript: str) -> str:
    """`start`, and then the last whole lines of the saved file, if that can be read.

    The file is looked for by its name beside the transcript, which may have been moved. The path
    itself is never opened: it is only text in a record.
    """
    if not (saved_path and transcript and isinstance(saved_path, str)):
        return start
    session, is_nested, _ = transcript.rpartition("/subagents/")
    folder = f"{session if is_nested else transcript.removesuffix('.jsonl')}/{_FOLDER}"
    path = folder + "/" + saved_path.replace("\\", "/").rpartition("/")[2]
    try:
        kinds = [posix.lstat(one).st_mode & _KIND_BITS for one in (folder, path)]
        if kinds != [_DIRECTORY, _PLAIN]:  # a link may lead anywhere
            return start
        with bounded.open_file(path) as file:
            known = len(start.encode(errors="replace"))
            skipped = max(0, file.seek(0, 2) - _TAIL_BYTES - known)
            file.seek(skipped and skipped + known)
            end = file.read(_TAIL_BYTES + known).decode(errors="replace")
    except (OSError, ValueError):
        return start
    if not skipped:
        return end if len(end) >= len(start) else start
    # Half a secret no longer matches its pattern, so the two lines that were cut are left out.
    return "\n".join((start.rpartition("\n")[0], "...", end.partition("\n")[2]))
