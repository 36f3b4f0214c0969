"""zsh, bash, sh, fish and Nushell, and quoting in any of them. Light."""

from __future__ import annotations

from oncebitten.causes.cause import (
    ARGUMENTS,
    NEVER_BRIEFED,
    SH,
    SHELL,
    START,
    ZSH,
    Cause,
    Sign,
    for_any_task,
    misuse,
)

_NO_MATCH = ("no matches found: ",)
_GLOB = ZSH + "no matches found: "
_NOT_FOUND = ("command not found",)
#: A backtick that is not escaped, after a double quote that opens a word.
_BACKTICK = r"""[\s=]"(?:[^"`\\]|\\[\s\S]){0,4000}`"""
_FISH = r"(?:fish|\S{1,200} \(line \d{1,5}\)): "

_ZSH = (
    Cause(
        "zsh-not-fish",
        "This shell is zsh, not fish. Write `name=$(command)`, `&&`, `||` and "
        "`for x in a b; do …; done`.",
        Sign(("near `end'",), ZSH + "parse error near `end'", ("end",)),
        Sign(
            _NOT_FOUND,
            ZSH + "command not found: (?:and|or|end)$",
            command=r"(?:;|\n) {0,8}(?:(?:and|or) |end\b)",
            unless="`",
        ),
        Sign(
            (*_NO_MATCH, "unknown file attribute", "number expected", "bad pattern: ("),
            ZSH + r"(?:no matches found: \(|unknown file|number exp|bad pattern: \()",
            ("set ",),
            r"\bset (?:-\w{1,3} )?\w{1,40} \(",
        ),
    ),
    Cause(
        "zsh-glob-for-program",
        "zsh takes an unquoted `*`, `?`, `[…]` or `(…)` for a file glob, and does not run the "
        "command. Quote the argument, as in `--include='*.py'`, `'url?a=b'`, `'pkg[extra]'` or "
        "`'app/[id]/page.tsx'`.",
        # A flag's value, a URL, a query, a remote path or a package's version.
        Sign(
            _NO_MATCH,
            _GLOB + r"(?:-|[\w.\[\]-]{1,60}=|[\w@.+-]{1,80}:|\S{1,400}\?[\w$\[\].%-]{1,60}="
            r"|[\w@/.-]{1,80}@[*^~]|\+?refs/)",
        ),
        # Extras, an index or a route's folder. A range or a star beside it is a real glob.
        Sign(
            _NO_MATCH,
            _GLOB + r"(?:[^\s*]{0,300}\[(?!\w-\w[\]\w])[\w,.\[=-]{0,80}\][^\s*]{0,300}$"
            r"|\S{0,300}/(?:\[{1,2}[.\w]{2,40}\]{1,2}|\([\w-]{2,40}\))(?:/|$)"
            r"|[^\s*]{1,300}\([\w ,-]{0,60}\)[^\s*]{0,300}$)",
        ),
        Sign(
            _NO_MATCH,
            _GLOB + r"(\S{0,200}\*\S{0,200})$",
            command=r"(?: -i?(?:name|path|wholename|regex)| --(?:i?glob|include|exclude(?:-dir)?"
            r"|filter|tests|list|match|pattern)| -g| -run|\bgit (?:ls-files|(?:tag|branch) -l)) "
            r"[^\s'\"\\*]{0,200}\*",
        ),
        Sign(("bad pattern: ",), ZSH + r"bad pattern: [^\n]{0,300}[\[(]", ("[", "(")),
        Sign(
            (
                "unknown file attribute",
                "unknown sort specifier",
                "invalid mode specification",
                "number expected",
                "missing delimiter for",
                "missing end of string",
            ),
            ZSH + "(?:unknown (?:file attr|sort spec)|invalid mode|number exp|missing (?:del|end))",
            ("(",),
            r"[\w/]\([^\n()]{1,60}\)(?:[\s;|&]|$)",
        ),
        fact="zsh fails on a glob that matches no file. Quote any argument with `*`, `?` or "
        "brackets, such as a URL or `--include='*.py'`.",
    ),
    Cause(
        "zsh-equals",
        "zsh takes a word that starts with `=` for the path of a command, and stops there. Quote "
        "it, as in `echo '==='`, and compare with a single `=` inside `[ … ]`.",
        Sign(("= not found",), ZSH + r"[^\n]{0,80}= not found$", ("==",)),
        Sign((": =",), ZSH + r"(=\S{1,80}) not found$", ("==",)),
        fact="zsh fails on a word that starts with `=`. Quote it, as in `echo '==='`, and use a "
        "single `=` in `[ … ]`.",
    ),
    Cause(
        "zsh-read-only-variable",
        "In zsh `status` and a few other variables are read-only. Rename the variable, as in "
        "`rc=$?` or `state=$(…)`.",
        Sign(
            ("read-only variable: ",),
            ZSH + r"read-only variable: (\w{1,20})$",
            subjects=("status", "history", "modules", "parameters", "ARGC", "PPID", "LINENO"),
        ),
    ),
    Cause(
        "zsh-path-variable",
        "In zsh the variable `path` is tied to `PATH`, so setting it hides every command. Rename "
        "the variable, as in `for file in …` or `target=…`.",
        Sign(
            ("command not found: ", "env: "),
            rf"{ZSH}command not found: |env: \S{{1,40}}: No such file",
            ("path",),
            r"(?:^|[\n;&|(]|\b(?:do|then|while|IFS=\S{0,30}) ) {0,12}(?:(?:local )?path=(?!\()"
            r"|for path in |read (?:-r )?(?:\w{1,30} ){0,6}path\b|local (?:\S{1,60} ){1,6}path=)",
        ),
        fact="In zsh the variable `path` is tied to `PATH`, so never set it. Use another name, as "
        "in `for file in …`.",
    ),
    Cause(
        "zsh-modifier",
        "zsh reads a colon and a letter after `$name` as a modifier, which changes the text. Put "
        'the name in braces, as in `"${rev}:src/file"`.',
        Sign(("bad substitution",), ZSH + "bad substitution", (":",), r"\$\w{1,40}:g?s"),
        Sign(
            ("fatal: ambiguous argument", "fatal: Not a valid object", "error: src refspec"),
            uses=("$",),
            command=rf"\bgit {ARGUMENTS}\$[A-Za-z_]\w{{0,40}}:[aAcehlPqQrtu]",
        ),
    ),
    Cause(
        "zsh-no-word-splitting",
        "zsh does not split an unquoted `$var` into words, so all of it is one argument. Write "
        '`${=var}`, or use an array: `args=(a b)` and `"${args[@]}"`.',
        Sign(
            ("command not found: ", "no such file or directory: "),
            ZSH + r"(?:command not found|no such file or directory): \S{1,300} \S",
            ("$",),
            r"(?:^|[\n;&|(]|\b(?:do|then|if) ) {0,12}\$\{?[A-Za-z_]\w{0,40}\}?(?:[\s;)]|$)",
        ),
        # Any other shell would have split it, so the program's complaint shows that this is zsh.
        Sign(
            ("error: unexpected argument '-", "pathspec '"),
            r"(?:error|fatal): (?:unexpected argument|pathspec) '[^\s']{1,200} \S",
            ("$",),
            r"\b(?:git|cargo|uv) [^\n|;&'\"]{0,200} \$\{?[A-Za-z_]\w{0,40}\}?(?:[\s;)]|$)",
        ),
        fact="zsh does not split an unquoted `$var` into words. Write `${=var}`, or use an array.",
    ),
    Cause(
        "zsh-bash-builtin",
        "This shell is zsh, which lacks bash's `mapfile`, `shopt`, `read -a` and the like. Run "
        "the script with `bash -c '…'`, or read lines with `while IFS= read -r line`.",
        Sign(_NOT_FOUND, ZSH + "command not found: (mapfile|readarray|shopt|compgen)$"),
        Sign(
            ("bad option: -", "no coprocess"),
            r"(?:zsh|\(eval\)):(read|type|declare|local|export|wait):\d{1,5}: "
            "(?:bad option: -[antp]|-p: no coprocess)",
        ),
        fact="The shell is zsh, without `mapfile`, `shopt` or `read -a`. Use `while IFS= read -r "
        "line`, or `bash -c`.",
    ),
    Cause(
        "zsh-bash-expansion",
        "This shell is zsh, which lacks bash's `${!name}`, `${!map[@]}` and `${name^^}`. Write "
        "`${(P)name}`, `${(k)map}` and `${(U)name}`, or run the script with `bash -c '…'`.",
        Sign(
            ("bad substitution",),
            ZSH + "bad substitution",
            ("${",),
            r"\$\{(?:!\w|\w{1,40}(?:\^|,|@[A-Za-z]))",
        ),
        fact="The shell is zsh, without bash's `${!name}` or `${name^^}`. Run such a script with "
        "`bash -c`.",
    ),
    Cause(
        "zsh-alias-as-function",
        "zsh can't define a function with the name of an alias, and many short names are aliases "
        "here. Give a function a longer name of its own.",
        Sign(("defining function based on alias",), ZSH + "defining function based on alias"),
    ),
    Cause(
        "noclobber",
        "This shell has `noclobber` on, so `>` leaves a file that exists as it is, with its old "
        "contents. Redirect to a new name, such as one from `mktemp -u`, or append with `>>`.",
        Sign(("file exists: ",), r"(?:zsh|\(eval\))(?::\d{1,5})?: file exists: ", (">",)),
        Sign(("cannot overwrite existing",), SH + r"[^\n]{1,300}: cannot overwrite exi", (">",)),
        fact="The shell has `noclobber` on, so `>` fails on a file that exists. Redirect to a new "
        "name, such as one from `mktemp -u`.",
    ),
)

_BASH = (
    Cause(
        "bash-3",
        "bash here is version 3, without `mapfile`, `declare -A`, `${name,,}` or `globstar`. Use "
        "`while IFS= read -r line`, a `case`, `tr` and `find` in their place.",
        Sign(_NOT_FOUND, SH + "(?:mapfile|readarray): command not found"),
        Sign((": invalid option",), SH + "(?:declare|local|typeset): -[Ang]: invalid option"),
        Sign(("globstar: invalid shell",), SH + "shopt: globstar: invalid shell option"),
        Sign(("}: bad substitution",), SH + r"[^\n]{0,200}\$\{\w{1,40}(?:,,?|\^\^?)\}[^\n]{0,200}"),
        fact="bash here is version 3, without `mapfile`, `declare -A` or `${name,,}`. Use `while "
        "IFS= read -r line`, `case` and `tr`.",
    ),
    Cause(
        "sh-not-bash",
        "`sh` here is a plain POSIX shell, without bash's arrays, `[[`, `source` or `pipefail`. "
        "Run it with `bash` in place of `sh`; where there is no bash, write `.` and `[ … ]`.",
        Sign(
            ("source: not found", "[[: not found", "declare: not found", "pushd: not found"),
            SH + r"(?:source|\[\[|declare|pushd): not found",
        ),
        Sign(("Illegal option -o pipefail",), r"\S{1,200}: \d{1,5}: set: Illegal option -o pipe"),
        Sign(
            ('"(" unexpected', "redirection unexpected", ": Bad substitution", "Bad for loop"),
            r'\S{1,200}: \d{1,5}: (?:Syntax error: (?:"\(" unexp|redirection|Bad for)|Bad subst)',
            command=START + r"(?:da)?sh [^-\s]|=\(|<\(|<<<|\bfor \(\(|\$\{\w{1,40}(?:[/^,\[]|:\d)",
        ),
        fact="`sh` here has no arrays, `[[`, `source` or `pipefail`. Run scripts with `bash`, or "
        "write POSIX.",
    ),
    Cause(
        "crlf-script",
        "The script has Windows line endings, and the shell takes the carriage return for part of "
        "each line. Convert it with `perl -pi -e 's/\\r$//' FILE`.",
        Sign(("$'\\r': command not found",), r"\S{1,200}: line \d{1,5}: \$'\\r': command not"),
        Sign(("^M: bad interpreter", "^M: no such file"), SHELL + r"[^\n]{1,300}\^M: "),
        Sign(("\\r': No such", "\\r’: No such", "\\r: No such"), r"(?:/usr/bin/)?env: \S{1,30}\\r"),
        fact=NEVER_BRIEFED,
    ),
    Cause(
        "script-not-executable",
        "The script has no execute permission. Run it through its interpreter, as in "
        "`bash script.sh`, or `chmod +x` it first.",
        Sign(("permission denied: ",), ZSH + r"permission denied: (\S{1,200}\.sh)$", unless=r">"),
        Sign(
            (".sh: Permission denied",),
            SH + r"(\S{0,200}/\S{1,80}\.sh): Permission denied$",
            command=r"(?:^|[\n;&|(]) {0,4}[\w./-]{0,200}/[\w.-]{1,80}\.sh\b",
        ),
        fact=NEVER_BRIEFED,
    ),
    Cause(
        "fish-not-bash",
        "This shell is fish, which has no `NAME=value`, `$?`, `do … done` or here-documents. Run "
        "the line with `bash -c '…'`, or write `set NAME value`, `$status` and `for …; …; end`.",
        Sign(
            (
                "Unsupported use of '='",
                "$? is not the exit status",
                "Missing end to balance",
                "Expected a string, but found a redirection",
                "${ is not a valid variable",
                "Variables cannot be bracketed",
            ),
            _FISH,
        ),
        fact="The shell is fish, without `NAME=value`, `$?`, `do … done` or here-documents. Run "
        "bash syntax with `bash -c '…'`.",
    ),
    Cause(
        "fish-glob-for-program",
        "fish takes an unquoted `*` or `?` for a file glob, and does not run the command. Quote "
        "the argument, as in `--include='*.py'`.",
        Sign(("No matches for wildcard",), _FISH + r"No matches for wildcard '(?:-|\S{1,300}\?\w)"),
    ),
    Cause(
        "nushell-not-bash",
        "This shell is Nushell, which has no `&&`, `||` or `2>&1`. Separate commands with `;` and "
        "redirect with `o+e>|`, or run the line with `bash -c '…'`.",
        Sign(("Error: nu::parser::shell_",)),
    ),
)

_QUOTING = (
    Cause(
        "bang-escaped",
        "The shell tool turns `!` into `\\!`, even inside quotes. Put the program in a file and "
        "run that, or do without `!`: in jq `select(.a == 1 | not)`, in Python `not a == b`.",
        Sign(
            ("\\!",),
            r"[^\n]{0,2000}\\!",
            ("!",),
            unless=r"\\!",
            also=(
                "SyntaxError",
                "INVALID_CHARACTER",
                'unexpected token "\\\\"',
                "syntax error",
            ),
        ),
        fact="The shell tool turns `!` into `\\!`, even in quotes. Put such code in a file, or "
        "write `not` in jq and Python.",
    ),
    Cause(
        "substitution-mangled",
        "The shell tool garbles `$(…)` in a command line that also has a pipe. Run the inner "
        "command by itself and use its result, or wrap the whole line in `bash -c '…'`.",
        Sign(("\\$ (",), SH + r"`[^\n]{0,2000}\\\$ \( ", ("$(",)),
        Sign(("(eval):1: parse error near `('",), "", ("$(",), r"[^|]\|[^|]", unless=r"[^$]\(|\n"),
    ),
    Cause(
        "history-expansion",
        "This shell expands `!` from its history, even inside double quotes. Put the text in "
        "single quotes.",
        Sign(("event not found",), SHELL + r"(?:!\S{0,80}: )?event not found", ("!",)),
    ),
    misuse(
        "backtick-in-double-quotes",
        "Inside double quotes the shell runs what stands between backticks as a command. Put the "
        "text in single quotes, or write each backtick with a backslash before it.",
        Sign(("unmatched ",), ZSH + 'unmatched [`"]', ("`",), _BACKTICK),
        Sign(("error in command substitution",), ZSH + "parse error in command", ("`",), _BACKTICK),
        Sign(("matching ``'",), SH + "unexpected EOF while looking for matching ``'", ("`",)),
        Sign(("EOF in backquote",), SH + "Syntax error: EOF in backquote", ("`",)),
        Sign(
            (*_NOT_FOUND, "no such file or directory: ", "permission denied: "),
            rf"{ZSH}[a-z ]{{1,25}}: (?P<ticked>\S{{1,80}})$",
            ("`",),
            _BACKTICK,
        ),
        Sign(_NOT_FOUND, rf"{SH}(?P<ticked>\S{{1,80}}): command not found$", ("`",), _BACKTICK),
        fact="The shell runs backticks inside double quotes as a command. Put a pattern or "
        "message that has them in single quotes.",
    ),
    misuse(
        "apostrophe-in-single-quotes",
        "An apostrophe ends single-quoted text, and a backslash does not escape it. Pass the text "
        "in a here-document with a quoted word (`<<'EOF'`), or write the apostrophe as `'\\''`.",
        Sign(
            ("unmatched '", "matching `''"),
            SHELL + "(?:unmatched '|unexpected EOF while looking for matching `'')",
            command=r"\s'[^']{0,2000}(?:[A-Za-z]'(?:s|t|re|ll|ve)\b|\\'(?!'))",
            unless="<<",
        ),
        fact="In the shell an apostrophe ends single-quoted text, even after a backslash. Pass "
        "such text in a here-document (`<<'EOF'`).",
    ),
    misuse(
        "parentheses-in-path",
        "bash reads parentheses in a path as syntax. Quote the whole path, as in "
        "`'app/(group)/page.tsx'`.",
        Sign(
            ("unexpected token `('",),
            SH + r"syntax error near unexpected token `\('",
            ("/(",),
            r"\s[\w./\[\]-]{1,200}/\([\w-]{1,40}\)",
        ),
    ),
    misuse(
        "printf-leading-dash",
        "`printf` takes a format that starts with `-` for an option. Write `printf -- '…'`, or "
        "`printf '%s\\n' '…'`.",
        Sign(
            ("printf: -", "printf: Illegal option"),
            SH + "printf: (?:-.: invalid option|Illegal option)",
            ("printf",),
            r"printf ['\"]?-",
        ),
    ),
    misuse(
        "pattern-leading-dash",
        "A search pattern that starts with `-` is taken for an option, even in quotes. Put `-e` "
        "before it, as in `grep -e '--flag' FILE` or `rg -e '--flag'`.",
        Sign(
            (
                "grep: unrecognized option",
                "grep: invalid option",
                "rg: unrecognized flag",
                "error: Found argument '-",
            ),
            r"(?:\S{0,30}grep|rg|error): ",
            command=r"\b(?:[eu]?grep|rg)(?: -{1,2}[\w=-]{1,30}(?<! -e)(?<! --)(?: \d{1,4})?){0,8}"
            r" ['\"]-",
        ),
        fact="grep and rg take a pattern that starts with `-` for an option. Put `-e` or `--` "
        "before it.",
    ),
    misuse(
        "here-document-takes-stdin",
        "A here-document replaces a pipe as standard input, so Python never gets the piped data. "
        "Pass the code with `python3 -c '…'`, or save the data to a file and open that.",
        Sign(
            ("Expecting value: line 1 column 1 (char 0)",),
            r"json\.decoder\.JSONDecodeError: ",
            ("sys.stdin",),
            r"[^|]\| {0,2}python3?(?: -)? {0,2}<<",
        ),
    ),
    misuse(
        "python-backslash-in-f-string",
        "Python takes no backslash-escaped quote inside an f-string's braces. Put the value in a "
        "variable first, or pass the code in a here-document (`<<'EOF'`) without the backslashes.",
        Sign(
            ("SyntaxError: f-string expression part cannot", "SyntaxError: unexpected character"),
            uses=("python",),
            command=r"""\bf["'][^\n]{0,300}\{[^\n{}]{0,100}\\["']""",
        ),
        fact="Python takes no `\\\"` inside an f-string's braces. Put the value in a variable "
        "first.",
    ),
)

CAUSES = for_any_task(*_ZSH, *_BASH, *_QUOTING)
