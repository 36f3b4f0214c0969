"""PowerShell, cmd, Git Bash and WSL, and programs that behave differently on Windows. Light."""

from __future__ import annotations

from oncebitten.causes.cause import (
    ARGUMENTS,
    POWERSHELL,
    SH,
    SHELL,
    START,
    Cause,
    Sign,
    for_any_task,
)

_UNKNOWN = ("is not recognized",)
_TERM = POWERSHELL + r"The term '([^'\n]{1,80})' is not recognized"
_NO_PARAMETER = ("A parameter cannot be found", "A positional parameter cannot", "is ambiguous")
_CMD_UNKNOWN = r"'([^'\n]{1,80})' is not recognized as an internal"
_PIPE_TOOLS = ("head", "tail", "grep", "wc", "sed", "awk", "cut", "uniq", "tr", "xargs")
_FILE_TOOLS = ("which", "touch", "chmod", "ln", "du", "df", "true", "test", "printf", "nl")


def _says(cue: str, uses: tuple[str, ...] = (), command: str = "") -> Sign:
    """A message of PowerShell's that starts with the cue, which holds no special character."""
    return Sign((cue,), POWERSHELL + cue, uses, command)


_POWERSHELL = (
    Cause(
        "powershell-and-or",
        "Windows PowerShell 5 has no `&&` or `||`. Separate commands with `;`, or write "
        "`first; if ($?) { second }` where the second depends on the first.",
        Sign(
            ("is not a valid statement separator",),
            POWERSHELL + r"The token '(&&|\|\|)' is not a valid",
        ),
        fact="Windows PowerShell 5 has no `&&` or `||`. Separate commands with `;`, or write `a; "
        "if ($?) { b }`.",
    ),
    Cause(
        "powershell-here-document",
        "PowerShell has no here-documents or `<`. Pipe a here-string, with `@'` ending one line "
        "and `'@ | program` starting the last, or pipe a file: `Get-Content FILE | program`.",
        _says("Missing file specification after redirection", ("<<",)),
        _says("The '<' operator is reserved", (" <",), r" <<| < [\w.$\"'/\\]"),
        fact="PowerShell has no `<<EOF` or `<`. Pipe a here-string: `@'`, the lines, then `'@ | "
        "program`.",
    ),
    Cause(
        "powershell-environment",
        "This shell is PowerShell, which has no `export` or `NAME=value command`. Write "
        "`$env:NAME = 'value'; command`.",
        Sign(_UNKNOWN, _TERM, ("export ", "unset "), subjects=("export", "unset")),
        Sign(("The term '",), r"[^\n]{0,200}The term '([A-Za-z_]\w{0,60}=)", ("=",)),
    ),
    Cause(
        "powershell-unix-filter",
        "This shell is PowerShell, without Unix filters. Use `Select-Object -First N` or "
        "`-Last N` for head and tail, `Select-String` for grep, `Measure-Object -Line` for wc, "
        "and `-replace` or `ForEach-Object` for sed and awk.",
        Sign(_UNKNOWN, _TERM, _PIPE_TOOLS, subjects=_PIPE_TOOLS),
        fact="PowerShell has no head, tail, grep, sed or wc. Use `Select-Object -First N` or "
        "`-Last N`, `Select-String` and `Measure-Object`.",
    ),
    Cause(
        "powershell-unix-command",
        "This shell is PowerShell, without Unix commands. Use `Get-Command` for which, "
        "`New-Item` for touch, `Test-Path` for test, `Write-Output` for printf and `Get-Content` "
        "to read a file.",
        Sign(_UNKNOWN, _TERM, _FILE_TOOLS, subjects=_FILE_TOOLS),
        fact="PowerShell has no which, touch or test. Use `Get-Command`, `New-Item` and "
        "`Test-Path`.",
    ),
    Cause(
        "powershell-source",
        "This shell is PowerShell, which has no `source`. Run a virtual environment's programs "
        "directly, as in `.venv\\Scripts\\python.exe`, and load a script with `. .\\script.ps1`.",
        Sign(_UNKNOWN, _TERM, ("source ",), subjects=("source",)),
        fact="PowerShell has no `source`. Run `.venv\\Scripts\\python.exe` directly, and load a "
        "script with `. .\\script.ps1`.",
    ),
    Cause(
        "powershell-unix-flags",
        "In PowerShell `ls`, `cat`, `cp` and the like are aliases of cmdlets, and take no Unix or "
        "cmd flags. Write the cmdlet's own, as in `Get-ChildItem -Recurse -Name`, and put commas "
        "between several paths.",
        Sign(
            _NO_PARAMETER,
            r"(?:(?:Get-ChildItem|Get-Content|Copy-Item|Remove-Item|ls|dir|cat|cp|rm|mkdir) ?: "
            r"| {1,8}\| )(?:A (?:positional )?parameter cannot|Parameter cannot be processed)",
            command=START + r"(?:(?:ls|cat|cp|rm) -[a-zA-Z]{1,4}\b|dir /[a-z]\b)",
        ),
        fact="In PowerShell `ls`, `cat` and `cp` take no Unix flags. Write the cmdlet's own, as "
        "in `Get-ChildItem -Recurse`.",
    ),
    Cause(
        "powershell-several-paths",
        "A PowerShell cmdlet takes several paths as one list with commas, as in `Get-Content "
        "a.txt, b.txt`. Quote a path that has a space.",
        Sign(
            ("A positional parameter cannot",),
            r"(?:Get-ChildItem|Get-Content|Get-Item|ls|cat|mkdir) ?: A positional parameter",
        ),
    ),
    Cause(
        "powershell-curl-alias",
        "In Windows PowerShell `curl` is an alias of `Invoke-WebRequest`, which takes other "
        "flags. Write `curl.exe`.",
        Sign(("Invoke-WebRequest : ",), uses=("curl ",), command=START + "curl " + ARGUMENTS + "-"),
    ),
    Cause(
        "powershell-dev-null",
        "Windows has no `/dev/null`. In PowerShell write `2>$null`, or `| Out-Null`.",
        Sign(
            ("\\dev\\null'",),
            r"(?:[Oo]ut-[Ff]ile ?: | {1,8}\| )?[^\n]{0,40}'[A-Z]:\\dev\\null'",
            ("/dev/null",),
        ),
    ),
    Cause(
        "powershell-variable-colon",
        "PowerShell reads `$name:` in a string as a drive or a scope. Put the name in braces: "
        "`${name}:`.",
        _says("Variable reference is not valid", (":",), r"\$\w{1,60}:"),
    ),
    Cause(
        "powershell-pipe-from-statement",
        "PowerShell can't pipe from a `foreach` or `if` statement. Wrap it, as in "
        "`@(foreach (…) { … }) | …`, or assign its result to a variable and pipe that.",
        _says("An empty pipe element is not allowed", ("}",), r"\}\s{0,20}\|"),
        fact="PowerShell can't pipe from `foreach` or `if`. Wrap it in `@(…)`, or assign it to a "
        "variable first.",
    ),
    Cause(
        "powershell-read-only-variable",
        "PowerShell reserves `$PID`, `$HOME`, `$Host` and `$Error`, in any letter case. Rename "
        "the variable, as in `$processId` or `$homeDir`.",
        Sign(
            ("Cannot overwrite variable ",),
            POWERSHELL + r"Cannot overwrite variable (?i:pid|home|host|error|is\w{5,7}) because",
        ),
    ),
    Cause(
        "windows-no-python",
        "There is no `python` on the PATH here. Use the launcher, as in `py script.py` or "
        "`py -m module`, or the full path of a `python.exe`.",
        Sign(_UNKNOWN, _TERM, ("python",), subjects=("python", "python3")),
    ),
    Cause(
        "powershell-braces",
        "PowerShell takes unquoted braces for a script block or a hash table. Quote "
        "the whole argument, as in `'stash@{0}'`, `'HEAD^{tree}'` or `'@{u}'`.",
        Sign(
            ("unknown switch `e'", "-encodedCommand", "Too many revisions", "ambiguous argument '"),
            r"error: unknown switch `e'|Too many revisions specified: 'stash@'"
            r"|fatal: ambiguous argument '(?:\w{1,2}A\w{1,2}A[\w=]{0,60}|\S{1,80}[@^])'"
            r"|[^\n]{0,80}-encodedCommand",
            ("@{", "^{"),
            rf"\bgit {ARGUMENTS} [\w.$/~-]{{0,80}}[@^]\{{",
        ),
        _says("Missing '=' operator after key in hash", ("@{",), r"@\{(?:u|upstream|push)\}"),
        fact="PowerShell takes unquoted braces for code. Quote git arguments such as "
        "`'stash@{0}'` and `'@{u}'`.",
    ),
    Cause(
        "powershell-brace-expansion",
        "PowerShell does not expand `{a,b}` in a path. Write each path out in full.",
        _says("Missing argument in parameter list", ("{",), r"[/\\.]\{[\w./-]{1,80},"),
    ),
    Cause(
        "powershell-call-operator",
        "PowerShell takes a quoted path at the start of a command for a string. Put the call "
        'operator before it: `& "C:\\path\\program.exe" arguments`.',
        _says(
            "Unexpected token '",
            (".exe", ".cmd", ".bat"),
            r"""(?:^|[;\n]) {0,4}["'][^"'\n]{1,200}\.(?:exe|cmd|bat)["'] {1,4}[\w"'-]""",
        ),
    ),
    Cause(
        "powershell-bash-syntax",
        "This shell is PowerShell, not bash. Write `foreach ($x in 'a', 'b') { … }` and "
        "`if (Test-Path FILE) { … }`.",
        Sign(
            ("Missing opening '(' after keyword 'for'", "Missing '(' after 'if'"),
            POWERSHELL + "Missing ",
            ("; do", "; then"),
        ),
    ),
    Cause(
        "powershell-backslash-quote",
        'A backslash does not escape `"` in PowerShell, so the string ends there. Put the text in '
        "single quotes, and write a single quote inside it twice.",
        _says("The string is missing the terminator", ('\\"',)),
        Sign(("ParserError",), r"ParserError:| {1,8}\+ CategoryInfo {1,20}: Parser", ('\\"',)),
    ),
    Cause(
        "powershell-wildcard-path",
        "PowerShell reads `[…]` in a path as a wildcard. Pass the path with `-LiteralPath`.",
        Sign(
            ("An object at the specified path", "wildcard character pattern is not valid"),
            POWERSHELL + "(?:An object at the specified|[^\n]{0,120}specified wildcard character)",
            ("[",),
            unless="-LiteralPath",
        ),
    ),
    Cause(
        "powershell-range-argument",
        "PowerShell passes an unquoted `1..9` to a parameter as text. Put the range in "
        "parentheses, as in `Select-Object -Index (10..20)`.",
        Sign(
            ("Cannot bind parameter 'Index'",), POWERSHELL + "Cannot", command=r"-Index \d{1,9}\.\."
        ),
    ),
    Cause(
        "powershell-5-parameter",
        "Windows PowerShell 5 lacks `utf8NoBOM` and `-AsByteStream`. Use a .NET call such as "
        "`[IO.File]::WriteAllText(…)`, or run it with `pwsh` if that is installed.",
        Sign(
            ("utf8NoBOM", "'AsByteStream'"),
            r"[^\n]{0,200}(utf8NoBOM|AsByteStream)",
            also=("Cannot bind parameter", "Cannot validate argument", "cannot be found"),
        ),
        fact="Windows PowerShell 5 lacks `utf8NoBOM` and `-AsByteStream`. Use "
        "`[IO.File]::WriteAllText(…)` and the like.",
    ),
    Cause(
        "powershell-script-shim",
        "PowerShell may not run `.ps1` files here, and npm's shims are such files. Call the "
        "`.cmd` one, as in `npm.cmd`, `npx.cmd` or `pnpm.cmd`.",
        Sign(
            (".ps1 cannot be loaded",),
            r"[^\n]{0,300}\\(npm|npx|pnpm|yarn|corepack|tsc)\.ps1 cannot be loaded",
        ),
        fact="PowerShell may not run `.ps1` shims here. Call `npm.cmd`, `npx.cmd` or `pnpm.cmd`.",
    ),
    Cause(
        "powershell-current-folder",
        "PowerShell does not look for programs in the current folder. Write `.\\` before the name.",
        Sign(("but does exist in the current location",), r"Suggestion \[3,General\]: "),
    ),
)

_CMD = (
    Cause(
        "cmd-not-unix",
        "This shell is cmd. Use `dir` for ls, `type` for cat, `findstr` for grep, `where` for "
        "which, and `set NAME=value` for export.",
        Sign(
            _UNKNOWN,
            _CMD_UNKNOWN,
            subjects=("ls", "cat", "grep", "which", "export", "head", "tail", "pwd"),
        ),
    ),
    Cause(
        "cmd-not-powershell",
        'This shell is cmd, which has no cmdlets. Run them with `powershell -Command "…"`.',
        Sign(_UNKNOWN, r"'((?:Get|Set|Select|Where|ForEach|New|Test|Write)-\w{1,30})' is not rec"),
    ),
    Cause(
        "cmd-variable-prefix",
        "npm's scripts run in cmd on Windows, and cmd has no `NAME=value command`. Set the "
        "variable in your own shell, and run the underlying command directly.",
        Sign(_UNKNOWN, r"'[A-Z]{2,20}_[A-Z_]{1,40}' is not recognized as an internal", also=("=",)),
    ),
)

_GIT_BASH = (
    Cause(
        "bash-expands-powershell",
        "bash expands `$_` and other `$` words inside double quotes before PowerShell sees them. "
        "Put the PowerShell code in single quotes, or in a `.ps1` file run with `-File`.",
        Sign(
            ("is not recognized", "ParserError", "You must provide a value"),
            r"[^\n]{0,200}(?:The term '(?:=|\S{0,80}\.[A-Z])|ParserError|You must prov)",
            ("powershell", "pwsh"),
            r"""\b(?:powershell|pwsh)(?:\.exe)? [^"'\n]{0,80}"(?:[^"\\$]|\\.){0,2000}\$[\w_]""",
            unless=r"`\$|^\s{0,4}[$&]",
        ),
    ),
    Cause(
        "bash-not-powershell",
        "This shell is bash or zsh, not PowerShell. Use its own commands (`ls`, `cat`, `grep`, "
        "`head`, `export NAME=value`), or run cmdlets with `powershell -Command '…'`.",
        Sign(
            ("command not found",),
            SHELL + r"(?:command not found: )?((?:Get|Set|Select|Where|ForEach|New|Test|Write|Out"
            r"|Remove|Copy|Move|Start|Stop|Invoke|Measure|Format|Sort)-[A-Z]\w{1,30})\b",
            ("-",),
        ),
        Sign(("command not found",), SH + r":\w{1,60}(?:=[^\n]{0,200})?:? ", ("$env:",)),
        fact="The shell is bash or zsh, not PowerShell. Use `ls`, `cat` and `grep`, or run "
        "cmdlets with `powershell -Command '…'`.",
    ),
    Cause(
        "bash-not-cmd",
        "This shell is bash, not cmd. Write `cd` without `/d`, `ls` for dir, `cat` for type, `cp` "
        "for copy and `[ -e FILE ]` for if exist, with forward slashes in paths.",
        Sign(("cd: too many arguments",), SH + "cd: too many", ("cd /d ", "cd /D ")),
        Sign(("dir: cannot access '/",), r"dir: cannot access '/[a-zA-Z]'", ("dir ",)),
        Sign(("command not found",), SH + "(copy|del|move|xcopy|cls|ren): command not found"),
        Sign(("syntax error",), SH + "syntax error", ("if exist ", "if not exist ")),
        fact="The shell is bash, not cmd. Write `cd` without `/d`, `ls`, `cat` and `cp`, with "
        "forward slashes in paths.",
    ),
    Cause(
        "bash-eats-backslashes",
        "This shell is bash, which takes the backslashes of a Windows path for escapes. Write it "
        "with forward slashes, as in `C:/Users/me/project`, or put it in single quotes.",
        Sign(
            ("No such file", "command not found", "cannot find", "does not exist"),
            r"[^\n]{0,200}[\s'][A-Za-z]:[A-Za-z][\w.-]{5}",
            (":\\",),
            r"(?:^|[\s=])[A-Za-z]:\\\w",
        ),
        Sign(
            ("matching `\"'",),
            SH + "unexpected EOF",
            (":\\",),
            r'"[A-Za-z]:\\[^"\n]{0,300}\\"(?:\s|$)',
        ),
        fact="bash drops the backslashes of a Windows path. Write forward slashes, as in "
        "`C:/Users`, or use single quotes.",
    ),
    Cause(
        "msys-path-conversion",
        "Git Bash rewrites an argument that looks like a Unix path into a Windows one. Put "
        "`MSYS_NO_PATHCONV=1` before the command, or double the slash of a flag, as in `//c`.",
        Sign(
            ("Program Files/Git/",),
            r"[^\n]{0,300}[A-Z]:/Program Files/Git/(?!(?:usr|bin|mingw64|cmd|etc)\b)",
            (" /", "=/", '"/', "'/", ":/"),
            unless="Program Files|MSYS",
        ),
        Sign(
            ("Invalid argument/option - '",),
            r"ERROR: Invalid argument/option - '[A-Z]:/",
            (" /",),
        ),
        Sign(
            ("fatal: ambiguous argument '", "fatal: Not a valid object name"),
            r"fatal: [^\n]{1,40}\\[^\s;]{1,200};",
            ("git ",),
        ),
    ),
    Cause(
        "msys-path-in-program",
        "Windows programs do not know Git Bash's `/c/…` and `/tmp` paths when those are inside "
        "code. Write `C:/…`, or pass the result of `cygpath -m PATH` as an argument.",
        Sign(("FileNotFoundError: ",), r"FileNotFoundError: [^\n]{1,60}: '(/[c-e]/)"),
        Sign(
            (":\\tmp\\", ":\\c\\"),
            r"Error: (?:ENOENT|Cannot find module)[^\n]{1,60}'[A-Z]:\\(?:tmp|c)\\",
            ("/tmp/", "/c/"),
        ),
        fact="Windows programs do not know Git Bash's `/c/…` and `/tmp` inside code. Write "
        "`C:/…`, or use `cygpath -m`.",
    ),
    # Git Bash calls itself /usr/bin/bash, and WSL's is /bin/bash.
    Cause(
        "wsl-drive-path",
        "Windows drives have another name in this shell: `/mnt/c/…` in WSL, and `/c/…` in Git "
        "Bash. Convert the path with `wslpath` or `cygpath`, whichever is there.",
        Sign(("cd: /mnt/c/",), r"/usr/bin/bash: line \d{1,5}: cd: [^\n]{1,300}: No such file"),
        Sign(("cd: C:/", "cd: /c/"), r"/bin/bash: line \d{1,5}: cd: [^\n]{1,300}: No such file"),
        fact="Drive C is `/mnt/c` in WSL, and `/c` in Git Bash. Convert a path with `wslpath` or "
        "`cygpath`.",
    ),
)

_PROGRAMS = (
    Cause(
        "windows-glob-not-expanded",
        "Windows shells do not expand `*` in a path for a program. Give rg the folder, and the "
        "pattern with `-g`: `rg PATTERN src -g '*.ts'`.",
        Sign(("(os error 123)",), r"(?:rg(?:\.exe)? ?: ){0,2}[^\n]{0,300}\*", ("rg",)),
    ),
    Cause(
        "windows-python-encoding",
        "Python on Windows reads and prints in the system's code page, not UTF-8. Set the "
        "variable `PYTHONUTF8=1`, or run `python -X utf8`; in code, pass `encoding='utf-8'` to "
        "`open`.",
        Sign(
            ("'charmap' codec", "'gbk' codec", "'cp932' codec", "'cp949' codec", "'cp950' codec"),
            r"(?:E {1,8})?Unicode(?:En|De)codeError: ",
        ),
        fact="Python on Windows does not default to UTF-8. Set `PYTHONUTF8=1`, and pass "
        "`encoding='utf-8'` to `open`.",
    ),
    Cause(
        "windows-python-stub",
        "`python3`, and sometimes `python`, is only the Microsoft Store's stub here. Use `python` "
        "in place of `python3`, or the launcher `py`.",
        Sign(("Python was not found; run without",), POWERSHELL + "Python was not found", ("py",)),
    ),
    Cause(
        "windows-python-path-escape",
        "Python reads the backslashes of a Windows path in a string as escapes. Write the path "
        "with forward slashes, or as a raw string: `r'C:\\Users\\me'`.",
        Sign(("SyntaxError: (unicode error) 'unicodeescape'",), uses=(":\\",)),
    ),
    Cause(
        "byte-order-mark",
        "The text starts with a byte order mark, which Windows PowerShell adds to UTF-8. Read it "
        "with `encoding='utf-8-sig'`, or write it with `[IO.File]::WriteAllText(path, text)`.",
        Sign(("Unexpected UTF-8 BOM",), r"json\.decoder\.JSONDecodeError: Unexpected UTF-8 BOM"),
        fact="Windows PowerShell starts UTF-8 text with a byte order mark. Read it in Python with "
        "`encoding='utf-8-sig'`.",
    ),
)

_PROJECTS = (
    Cause(
        "windows-venv-layout",
        "On Windows a virtual environment has `Scripts` in place of `bin`. Run "
        "`.venv/Scripts/python.exe`.",
        Sign(_UNKNOWN, POWERSHELL + r"The term '\S{0,80}venv[/\\]bin[/\\]", ("venv",)),
    ),
    Cause(
        "windows-long-paths",
        "Some paths here are longer than Windows allows git by default. Run it as `git -c "
        "core.longpaths=true …`, or use a folder with a shorter path.",
        Sign((": Filename too long",), r"(?:error|fatal|warning): [^\n]{1,900}: Filen", ("git ",)),
    ),
)

CAUSES = (*for_any_task(*_POWERSHELL, *_CMD, *_GIT_BASH, *_PROGRAMS), *_PROJECTS)
