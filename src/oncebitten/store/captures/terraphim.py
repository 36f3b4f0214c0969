"""Read the learnings that Terraphim captures. Nothing here redacts.

Their front matter only looks like YAML: no value is quoted, and a command may run over many
lines, among them lines of dashes and lines that look like other fields.

Their `source`, `hostname` and `tags` are dropped, and the files are never changed.
"""

from __future__ import annotations

import os
import re

from oncebitten.core.capture import Capture
from oncebitten.core.digest import short_id
from oncebitten.core.documents import UnreadableError, moment, read_text, whole_number
from oncebitten.core.text import clean
from oncebitten.store import front_matter
from oncebitten.store.captures.reader import modified_at

_NAME = re.compile(r"learning-([0-9a-f]+-[0-9]{10,16})\.md")
_FIELD = re.compile(
    r"(id|command|exit_code|source|captured_at|working_dir|hostname|failing_subcommand"
    r"|correction|tags|entities|importance_\w+):(.*)"
)
_BODY = re.compile(r"\n---[ \t]*\n\s{0,9}(?=## Command[ \t]*\n)")
_HEADINGS = ("## Command", "### Full Chain", "## Error Output")
_CORRECTION = re.compile(r"^## Suggested Correction[ \t]*$", re.MULTILINE)


def is_theirs(path: str) -> bool:
    return bool(_NAME.fullmatch(os.path.basename(path)))


def read(path: str) -> Capture:
    # Cleaning cuts at a NUL, which must end the output and not the file.
    before, nul, after = read_text(path)[0].partition("\0")
    text = clean(before) + (nul + clean(after.replace("\0", "")) if nul else "")
    front, body, first_line = _split(text)
    command, chain, error, correction = _sections(body)
    fields = _fields(front, first_line, command)

    def given(name: str) -> str:
        return fields[name][0].strip() if name in fields else ""

    command = command or given("command")
    if not command:
        raise UnreadableError("the front matter has no `command`", first_line)
    capture = Capture(
        id=short_id(f"terraphim {given('id') or os.path.basename(path)}"),
        captured_at=modified_at(path),
        command=given("failing_subcommand") or command,
        full_chain=chain or command,
        error=error,
        working_dir=given("working_dir"),
        agent="terraphim",
        correction=given("correction") or correction,
    )
    if given("captured_at"):
        capture.captured_at = moment(given("captured_at"), "captured_at", fields["captured_at"][1])
    if given("exit_code"):
        capture.exit_code = whole_number(given("exit_code"), "exit_code", fields["exit_code"][1])
    return capture


def _split(text: str) -> tuple[str, str, int]:
    """The front matter, the body, and the number of the front matter's first line."""
    lines = text.split("\n")
    start, end = front_matter.bounds(lines)
    rest = "\n".join(lines[start + 1 :])
    if match := _BODY.search(rest):
        return rest[: match.start()], rest[match.end() :], start + 2
    return "\n".join(lines[start + 1 : end]), "\n".join(lines[end + 1 :]), start + 2


def _sections(body: str) -> tuple[str, str, str, str]:
    """The command, the chain, the output and the correction."""
    found = []
    for heading in reversed(_HEADINGS):
        body, *section = re.split(f"(?m)^{heading}[ \t]*$", body, maxsplit=1)
        found.append("".join(section).strip())
    output, chain, command = found
    correction = ""
    # The output is fenced with no regard for what it holds, so its own last fence ends it.
    headings = list(_CORRECTION.finditer(output))
    if headings and not output.endswith("\n```"):
        output, correction = output[: headings[-1].start()].strip(), output[headings[-1].end() :]
    if output.startswith("```"):
        inside = output.partition("\n")[2]
        output = inside.rpartition("\n```")[0] if "\n```" in inside else inside.removesuffix("```")
    return _bare(command), _bare(chain), output, _bare(correction)


def _bare(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] == text[-1:] == "`" else text


def _fields(front: str, first_line: int, command: str) -> dict[str, tuple[str, int]]:
    """Each value with its line. The body's copy of the command shows where a long one ends."""
    found: dict[str, tuple[str, int]] = {}
    lines, command_lines = front.split("\n"), command.split("\n")
    name, command_end = "", 0
    for number, line in enumerate(lines):
        match = _FIELD.fullmatch(line)
        if match and number >= command_end and match[1] not in found:
            name = match[1]
            found[name] = match[2], first_line + number
            end = number + len(command_lines)
            if [match[2].removeprefix(" "), *lines[number + 1 : end]] == command_lines:
                command_end = end
        elif name in ("command", "failing_subcommand", "correction"):
            found[name] = f"{found[name][0]}\n{line}", found[name][1]
    return found
