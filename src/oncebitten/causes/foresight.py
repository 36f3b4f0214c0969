"""The known causes that show in a command before it runs. Light.

Where a machine has been seen to have the cause, a command that fits its row fails there too. The
rows stand apart from the causes' own, since the guard can't afford to import those.
"""

from __future__ import annotations

from oncebitten.core.regex import regex

#: More words of the same command, and the same with no `--` among them.
_ANY = r"(?: \S{1,400}){0,80}?"
_OPTIONS = r"(?: (?!--(?: |$))\S{1,400}){0,80}?"
#: A word in which nothing is expanded.
_WORD = r"[^\s$`]{0,300}"
_END = r"(?: |$)"


class Foresight:
    """`pattern` is tried at the start of one command's outline, if the line has one of `cues`.

    In an outline each quoted text is `Q`, unless `sees_quoted`. A program's row starts at its
    name, and a shell's at the variables before that.
    """

    __slots__ = ("cues", "is_of_project", "is_of_shell", "may_change", "pattern", "sees_quoted")

    def __init__(
        self,
        cues: str | tuple[str, ...],
        pattern: str,
        *,
        is_of_shell: bool = False,
        sees_quoted: bool = False,
        may_change: bool = False,
        is_of_project: bool = False,
    ) -> None:
        self.cues = (cues,) if isinstance(cues, str) else cues
        self.pattern = regex(pattern)
        #: The shell refuses it, so no fallback or redirection hides the failure.
        self.is_of_shell = is_of_shell
        self.sees_quoted = sees_quoted
        #: An install would end it, so one session is no proof.
        self.may_change = may_change
        #: It holds in the project that met it, and not on the whole machine.
        self.is_of_project = is_of_project


def _shell(cues: str | tuple[str, ...], pattern: str, *, sees_quoted: bool = False) -> Foresight:
    return Foresight(cues, pattern, is_of_shell=True, sees_quoted=sees_quoted)


def _argument(cues: str | tuple[str, ...], word: str) -> Foresight:
    return _shell(cues, rf"(?!noglob |\[\[ |case )\S{{1,400}}{_ANY} (?:{word}){_END}")


def _flag(program: str, cues: str | tuple[str, ...], flag: str, **more: bool) -> Foresight:
    return Foresight(cues, rf"{program}{_OPTIONS} (?:{flag})(?:[ =]|$)", **more)


def _letter(program: str, letter: str, beside: str = "") -> Foresight:
    """A short flag, alone or in a cluster with those of `beside`, before any operand."""
    cluster = f"[{beside}]{{0,5}}" if beside else ""
    return Foresight(f"{program} -", rf"{program}(?: -(?!e )\w{{1,6}}){{0,4}} -{cluster}{letter}")


def _absent(*programs: str, may_change: bool = True) -> Foresight:
    return Foresight(programs, f"(?:{'|'.join(programs)}){_END}", may_change=may_change)


_CARGO_TEST = r"cargo(?: \+\S{1,40})? test"
_CARGO_VALUE = (
    "-[pFj]|--(?:package|features|bin|test|example|bench|target|target-dir|profile|exclude|jobs"
    "|manifest-path|message-format|color|config)"
)
_CARGO_FLAGS = (
    rf"(?: (?:{_CARGO_VALUE}) \S{{1,200}}| (?!(?:{_CARGO_VALUE}) )--?\w\S{{0,99}}){{0,20}}"
)
_CARGO_FILTER = r" \w\S{0,300}"

FORESIGHTS = {
    "zsh-glob-for-program": _argument(
        ("*", "?", "[]"),
        rf"--[\w-]{{1,40}}={_WORD}\*{_WORD}|[\w/:.@%-]{{1,300}}\?\w{{1,60}}={_WORD}"
        rf"|\w{{1,60}}\[\]={_WORD}|\+?refs/{_WORD}\*{_WORD}",
    ),
    "zsh-equals": _argument(" ==", r"==[=\w-]{0,200}"),
    "zsh-read-only-variable": _shell(
        "status", r"(?:\w{1,40}=\S{0,200} ){0,4}(?:local |export )?status="
    ),
    "zsh-path-variable": _shell("path=", r"path=[^\s(]{1,400}$"),
    "zsh-bash-builtin": _absent("mapfile", "readarray", "shopt", may_change=False),
    "zsh-bash-expansion": _shell("${!", r"[^']{0,400}?\$\{!\w", sees_quoted=True),
    "bash-3": Foresight(("mapfile", "readarray", "declare -A"), "mapfile |readarray |declare -A "),
    "backtick-in-double-quotes": _shell(
        "`",
        r"""(?:echo|grep|rg) [^'"]{0,200}"(?:[^"`\\$]|\\.){0,400}`(?:[^"`\\]|\\.){0,400}"""
        r"""(?:`(?:[^"`\\]|\\.){0,400}`(?:[^"`\\]|\\.){0,400})?"(?: [^`]{0,2000})?$""",
        sees_quoted=True,
    ),
    "printf-leading-dash": Foresight(
        "printf ", r"""printf ['"]?-(?!-['"]? |v )""", sees_quoted=True
    ),
    "powershell-here-document": _shell("<<", r".{0,2000} <<"),
    "powershell-environment": _absent("export", "unset", may_change=False),
    "powershell-unix-filter": _absent("head", "tail", "grep", "wc", "sed", "awk"),
    "powershell-source": _absent("source", may_change=False),
    "powershell-unix-flags": Foresight(
        ("ls -l", "ls -a", "rm -rf"), f"(?:ls -(?:la|al)|rm -rf){_END}"
    ),
    "powershell-braces": _shell(("^{", "@{"), rf"git{_ANY} [\w.$/~-]{{0,80}}[@^]\{{"),
    "windows-no-python": _absent("python"),
    "bsd-sed-in-place": Foresight(
        "sed -", r"""sed(?: -[Enr])? -E?i ['"]?s[/|#]""", sees_quoted=True
    ),
    "gnu-sed-in-place": Foresight("sed -i ", r"""sed -i (?:''|"") """, sees_quoted=True),
    "bsd-date": _flag("date", "date -", "-d|--date"),
    "gnu-date": _letter("date", "[vj]"),
    "grep-without-perl-patterns": _letter("grep", "P", "a-dg-z"),
    "bsd-cat": _letter("cat", "A", "a-z"),
    "bsd-stat": _letter("stat", "c"),
    "gnu-stat": Foresight("stat -f", r"""stat -f ?['"]?%""", sees_quoted=True),
    "bsd-head": Foresight("head -", r"head -[nc] ?-\d"),
    "gnu-tail": _letter("tail", "r"),
    "find-without-printf": _flag("find", "-printf", "-printf"),
    "bsd-ls": _flag("ls", "ls -", "--time-style|--full-time|--group-directories-first"),
    "bsd-du": _flag("du", "--max-depth", "--max-depth"),
    "bsd-ps": _flag("ps", "ps ", "--sort|--no-headers|--ppid|--forest"),
    "no-timeout": _absent("timeout"),
    "no-python": _absent("python"),
    "no-pip": _absent("pip"),
    "no-gnu-checksum": _absent("sha256sum"),
    **{
        f"no-{name}": _absent(name)
        for name in "rg fd tree jq tac nproc docker-compose wget curl ss free setsid shuf".split()  # noqa: SIM905
    },
    "no-compose-plugin": Foresight("docker compose", "docker compose ", may_change=True),
    "nvm-not-loaded": _absent("nvm"),
    "rg-grep-flags": _flag("rg", ("--include", "--exclude"), "--include|--exclude(?:-dir)?"),
    "rg-file-type": _flag("rg", ("tsx", "jsx", " rs"), "(?:-t|--type)[ =]?(?:tsx|jsx|rs)"),
    "git-flag-after-path": Foresight(" -- ", rf"git commit{_ANY} --{_ANY} -m "),
    "git-no-stat": _flag("git (?:show|log)", "--no-stat", "--no-stat"),
    "gh-api-repo-flag": _flag("gh api", "gh api", "--repo|-R"),
    "gh-jq-arguments": _flag("gh", "--arg ", "--arg"),
    "gh-slurp-with-jq": Foresight("--slurp", r"gh api(?=.{0,2000} --slurp).{0,2000} (?:--jq|-q) "),
    "gh-review-comment-path": Foresight(
        "/replies",
        r"""gh api [^'"]{0,200}?['"]?\S{0,200}/pulls/comments/\S{1,40}/replies""",
        sees_quoted=True,
    ),
    "gh-checks-fields": _flag(
        "gh pr checks",
        "pr checks",
        r"--json[ =](?:\w{1,40},){0,20}(?:status|conclusion)\b\S{0,200}",
    ),
    "gh-review-threads": _flag("gh pr view", "reviewThreads", r"\S{0,400}reviewThreads\S{0,400}"),
    "gh-merged-field": _flag(
        "gh pr view", "merged", r"--json[ =](?:\w{1,40},){0,30}merged\b\S{0,400}"
    ),
    "gh-diff-path": Foresight("pr diff", rf"gh pr diff \d{{1,9}}{_ANY} -- \S"),
    "gh-diff-stat": _flag("gh pr diff", "--stat", "--stat"),
    "cargo-test-one-filter": Foresight(
        "cargo ", _CARGO_TEST + _CARGO_FLAGS + _CARGO_FILTER + _CARGO_FLAGS + _CARGO_FILTER
    ),
    "cargo-test-harness-flag": _flag(
        _CARGO_TEST, "cargo ", "--exact|--nocapture|--ignored|--test-threads"
    ),
    "cargo-no-library": Foresight(
        "--lib",
        rf"{_CARGO_TEST}(?!.{{0,2000}} (?:-p|--package|--workspace|--manifest-path)\b)"
        rf"{_OPTIONS} --lib{_END}",
        is_of_project=True,
    ),
    "golangci-lint-2-flags": _flag(
        "golangci-lint", "golangci-lint", "--disable-all|--out-format", is_of_project=True
    ),
    "pytest-xdist-missing": _flag("pytest", " -n", "-n", may_change=True, is_of_project=True),
    "pytest-timeout-missing": _flag(
        "pytest", "--timeout", "--timeout", may_change=True, is_of_project=True
    ),
    "jest-path-patterns": _flag(
        "(?:jest|npm test --)", "--testPathPattern", "--testPathPattern", is_of_project=True
    ),
}
