"""The coding agents' own tools, and the JavaScript in which Codex calls them. Light."""

from __future__ import annotations

from oncebitten.causes.cause import NEVER_BRIEFED, Cause, Sign, for_any_task, misuse

#: What a client may put before its tool's message.
_OPENING = r"(?:<tool_use_error>|Error: |Script error: ?)?"


def _says(cues: tuple[str, ...], line: str, uses: tuple[str, ...] = (), command: str = "") -> Sign:
    return Sign(cues, _OPENING + line, uses, command)


CAUSES = for_any_task(
    misuse(
        "script-template-dollar",
        "JavaScript fills in `${…}` inside a template literal before the shell or the patch sees "
        "it. Write `\\${…}`, or use an ordinary quoted string.",
        _says((" is not defined",), r"ReferenceError: (?P<interpolated>\w{1,60}) is not", ("${",)),
        _says(("Missing } in template expression",), "SyntaxError: Missing ", ("${",)),
        fact="In a tool script, JavaScript fills in a template literal's `${…}` before the shell "
        "sees it. Write `\\${…}`.",
    ),
    misuse(
        "script-template-backtick",
        "A backtick inside a JavaScript template literal ends it. Put a backslash before each "
        "one, or build the text from ordinary quoted strings joined with `\\n`.",
        _says(
            ("SyntaxError: ",),
            r"SyntaxError: (?:Unexpected (?:identifier|token|string|number)|Invalid or unexp"
            r"|missing \) after)",
            ("`",),
            # A literal whose closing backtick is followed by more text, not by code.
            r"^[^`]{0,6000}(?:`(?:[^`\\]|\\[\s\S]){0,9000}`(?=\s{0,9}[,;)}\]]|\.\w{1,12}\()"
            r"[^`]{0,6000}){0,8}`(?:[^`\\]|\\[\s\S]){0,9000}`[\w`/$<@#*-]",
        ),
        # What follows the stray backtick is read as code, and can break in any way.
        _says(("SyntaxError: ",), r"SyntaxError: (?:Octal lit|Unexpected strict mode)", ("`",)),
        fact="In a tool script, a backtick ends a JavaScript template literal. Escape each one in "
        "a patch or command with a backslash.",
    ),
    misuse(
        "script-without-node",
        "A tool script runs in plain JavaScript, without Node's `require`, `process` or imports. "
        "Do such work in a shell command, through the `tools` object.",
        _says(
            (" is not defined",),
            r"ReferenceError: (?:require|process|Buffer|__dirname) is not defined$",
            ("tools.",),
        ),
        _says(("nsupported import in exec",), "[Uu]nsupported import in exec"),
    ),
    misuse(
        "patch-same-file-twice",
        "A patch may name each file only once. Put all of a file's changes under one "
        "`*** Update File:` header.",
        _says(("multiple operations target",), r"[^\n]{0,80}multiple operations target"),
    ),
    misuse(
        "script-top-level-return",
        "A tool script is no function, so it can't `return`. Print its result with `text(…)`.",
        _says(("Illegal return statement",), "SyntaxError: Illegal return statement"),
    ),
    Cause(
        "search-tool-cannot-start",
        "The client's own search tool can't start its program in this session. Search with `rg`, "
        "`grep -rn` or `find` in the shell.",
        _says(
            ("posix_spawn", "spawn "),
            r"ENOENT: [^\n]{1,40}posix_spawn|spawn \S{1,300} ENOENT",
            ("Grep(", "Glob("),
        ),
        fact=NEVER_BRIEFED,
    ),
    misuse(
        "stdin-closed",
        "A command that is started without a terminal has its input closed. Start it with `tty: "
        "true` if you need to write to it.",
        _says(("stdin is closed for this session",), r"[^\n]{0,60}stdin is closed"),
    ),
)
