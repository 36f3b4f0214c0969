"""BSD, GNU and BusyBox versions of the standard tools, and aliases that hide them. Light."""

from __future__ import annotations

from oncebitten.causes.cause import ARGUMENTS, START, Cause, Sign, for_any_task


def _bsd_option(program: str, letters: str, command: str = "") -> Sign:
    """BSD's refusal of a flag. GNU quotes the letter, and a long flag is `-` or in a backtick."""
    cues = (f"{program}: illegal option", f"{program}: invalid option", f"{program}: unrecognized")
    line = rf"(?:/\S{{1,20}}/)?{program}: \w{{1,12}} option (?:-- (?:{letters})$|`--)"
    return Sign(cues, line, (program,), command)


_BUSYBOX = ("BusyBox v",)
_CLAP = ("error: unexpected argument '-", "error: invalid value '", "error: Found argument '-")

_BSD = (
    Cause(
        "bsd-sed-in-place",
        "This is BSD sed, whose `-i` needs a suffix argument. Write `sed -i '' 's/a/b/' FILE`, "
        "or use `perl -pi -e`.",
        Sign(
            ("sed: 1: ", "sed: -I or -i may not", "sed: -e: No such file"),
            uses=("sed",),
            command=r"""\bsed (?:-[Enr] )?-E?i (?!''(?:\s)|""\s|\.\w)""",
        ),
    ),
    Cause(
        "bsd-sed-script",
        "This is BSD sed: it needs `;` before `}`, and a backslash and a new line after `a`, `i` "
        "or `c`, and lacks GNU's addresses and flags. Write `{…;}`, or use `perl -pe` or `awk`.",
        Sign(
            ("sed: 1: ", "sed: 2: "),
            r'sed: \d: "[^\n]{0,200}(?:\n[^\n]{0,80})?": '
            r"(?:extra characters (?:at the end of [pdq=}]|after \\)|command [aic] expects"
            r"|bad flag in substitute command: '\}'|invalid command code ~"
            r"|unexpected EOF \(pending)",
            ("sed",),
        ),
        _bsd_option("sed", "[zs-]"),
        fact="sed here is BSD's: it needs `;` before `}`, and has no one-line `a`, `i` or `c`. "
        "Use `perl -pe` or `awk`.",
    ),
    Cause(
        "bsd-date",
        "This is BSD date, without GNU's `-d`. Shift with `date -v-1d`, parse with "
        "`date -j -f FORMAT TEXT`, and convert seconds with `date -r SECONDS`.",
        _bsd_option("date", "[d-]"),
        Sign(("date: illegal time format",), uses=("date",), command=r"\bdate (?:-u )?-d"),
        fact="date here is BSD's, without `-d`. Shift with `date -v-1d`, and parse with `date -j "
        "-f FORMAT TEXT`.",
    ),
    Cause(
        "grep-without-perl-patterns",
        "grep here has no `-P`. Use `grep -E` with POSIX classes such as `[0-9]`, or `perl -ne` "
        "for look-arounds and `\\K`.",
        Sign(
            (
                "grep: invalid option -- P",
                "grep: invalid option -- 'P'",
                "grep: unrecognized option: P",
            ),
            uses=("grep",),
        ),
    ),
    Cause(
        "bsd-cat",
        "This is BSD cat, without `-A`. Use `cat -vet` to show tabs and line ends.",
        _bsd_option("cat", "[AET]"),
    ),
    Cause(
        "bsd-stat",
        "This is BSD stat, which takes `-f` in place of `-c`, with other letters: "
        "`stat -f '%z %m %N' FILE` gives size, time and name.",
        _bsd_option("stat", "[c-]"),
    ),
    Cause(
        "bsd-head",
        "This is BSD head, which takes no negative count. Use `sed '$d'` for all but the last "
        "line, or work the count out from `wc -l`.",
        Sign(("head: illegal line count -- -", "head: illegal byte count -- -"), uses=("head",)),
    ),
    Cause(
        "find-without-printf",
        "find here has no `-printf`. Use `-print`, or `-exec stat … {} +` for sizes and times "
        "(`stat -f '%z %m %N'` on macOS).",
        Sign(("find: -printf: unknown", "find: unrecognized: -printf"), uses=("-printf",)),
    ),
    Cause(
        "bsd-find-path",
        "This is BSD find, which needs a folder before its tests. Write `find . -name …`.",
        Sign(("find: illegal option -- ",), uses=("find -",)),
    ),
    Cause(
        "bsd-ls",
        "This is BSD ls, without GNU's long options. Use `ls -lT` for full times, or `stat -f`.",
        _bsd_option("ls", "-"),
    ),
    Cause(
        "bsd-xargs",
        "This is BSD xargs, without `-d` or `-a`. Write `tr '\\n' '\\0' < FILE | xargs -0 …`.",
        _bsd_option("xargs", "[ad]"),
    ),
    Cause(
        "bsd-xargs-length",
        "BSD xargs limits an argument built with `-I` to 255 bytes. Add `-S 100000`, or use a "
        "`while IFS= read -r line` loop.",
        Sign(("xargs: command line cannot be assembled",), uses=("-I",)),
    ),
    Cause(
        "bsd-base64",
        "This is BSD base64, which takes no file operand or `-w`. Write `base64 -i FILE`, or "
        "redirect: `base64 < FILE`.",
        _bsd_option("base64", "w"),
        Sign(("base64: invalid argument ",), uses=("base64",)),
    ),
    Cause(
        "bsd-du",
        "This is BSD du. Use `-d N` for `--max-depth`, and `-k` for `-b`.",
        _bsd_option("du", "[b-]"),
    ),
    Cause(
        "bsd-ps",
        "This is BSD ps, without GNU's long options or the `cmd` column. Write "
        "`ps -axo pid,etime,command`, with `-r` to sort by CPU or `-m` by memory.",
        _bsd_option("ps", "-"),
        Sign(("ps: cmd: keyword not found", "ps: etimes: keyword not found"), uses=("ps ",)),
    ),
    Cause(
        "bsd-cp",
        "This is BSD cp, without `--parents`, `-t` or `-u`. Put the target last, and use "
        "`rsync -R` to keep the folders of a path.",
        _bsd_option("cp", "[tuT-]"),
    ),
    Cause(
        "bsd-paste",
        "This is BSD paste, which needs a file operand. End it with `-`: `paste -sd, -`.",
        Sign(("usage: paste [-s]",), uses=("paste -",)),
    ),
    Cause(
        "bsd-realpath",
        "This is BSD realpath, without `--relative-to` or `-m`. Use Python's `os.path.relpath` "
        "or `os.path.abspath`.",
        _bsd_option("realpath", "[ms-]"),
    ),
    Cause(
        "bsd-mktemp",
        "BSD mktemp fills in only the `X`s at the very end of a template. End it with `XXXXXX`, "
        "or make a folder with `mktemp -d` and name the file inside it.",
        Sign(("mktemp: mkstemp failed",), r"mktemp: [^\n]{1,300}XXX\.\w{1,9}: File exists"),
    ),
    Cause(
        "bsd-byte-sequence",
        "BSD text tools refuse bytes that are not valid UTF-8. Put `LC_ALL=C` before the tool.",
        Sign(("llegal byte sequence",), r"(sed|tr|sort|cut): (?:RE error: )?[Ii]llegal byte"),
    ),
    Cause(
        "bsd-zcat",
        "zcat on macOS reads only `.Z` files. Use `gzip -dc FILE`.",
        Sign(("zcat: can't stat: ",), r"zcat: [^\n]{1,600}\.gz\.Z\)", ("zcat",)),
    ),
    Cause(
        "awk-not-gawk",
        "awk here is not gawk: it has no third argument to `match`, and no `gensub` or `asort`. "
        "Use `match(s, re)` with `substr(s, RSTART, RLENGTH)`, or `perl -ne`.",
        Sign(
            ("awk: syntax error at source", "awk: line "),
            r"(?:original-|m)?awk: (?:syntax error at source|line \d{1,4}: [a-z ]{1,30},)",
            ("match(",),
            r"match\([^,\n]{1,60}, ?/[^\n]{1,200}?/, ?\w{1,30}\)",
        ),
        Sign(
            ("calling undefined function", " never defined"),
            r"(?:original-|m)?awk: [^\n]{0,30}function (gensub|asorti?|strtonum)\b",
        ),
        fact="awk here is not gawk: no third argument to `match`, `gensub` or `asort`. Use "
        "`substr` with `RSTART`, or `perl -ne`.",
    ),
)

_GNU = (
    Cause(
        "gnu-sed-in-place",
        "This is GNU sed, whose `-i` takes no separate suffix. Write `sed -i 's/a/b/' FILE`, "
        "without the `''`.",
        Sign(("sed: can't read ",), uses=("-i ''", '-i ""')),
    ),
    Cause(
        "gnu-date",
        "This is GNU date, without BSD's `-v` and `-j`. Use `date -d '1 day ago'`, `date -d TEXT` "
        "or `date -d @SECONDS`.",
        Sign(("date: invalid option -- 'v'", "date: invalid option -- 'j'"), uses=("date",)),
    ),
    Cause(
        "gnu-stat",
        "This is GNU stat, where `-f` means the file system. Use `stat -c '%s %Y %n' FILE` for "
        "size, time and name.",
        Sign(("stat: cannot read file system information for",), uses=("stat -f",), also=("%",)),
        Sign(("stat: invalid option -- '%'",), uses=("stat -f",)),
    ),
    Cause(
        "gnu-tail",
        "This is GNU tail, without `-r`. Use `tac` to reverse lines.",
        Sign(("tail: invalid option -- 'r'",), uses=("tail",)),
    ),
    Cause(
        "gnu-tail-count",
        "GNU tail takes the short form `-20` for one file only. Write `tail -n 20`.",
        Sign(("tail: option used in invalid context",), uses=("tail -",)),
    ),
    Cause(
        "busybox-grep",
        "This is BusyBox grep, without `--include` or `--exclude-dir`. Pick the files with find: "
        "`find . -name '*.py' -exec grep -n PATTERN {} +`.",
        Sign(("grep: unrecognized option",), r"grep: [^\n]{1,30}(?:in|ex)clude", also=_BUSYBOX),
    ),
    Cause(
        "busybox-options",
        "The standard tools here are BusyBox's, which lack most long and GNU options. Use only "
        "the short POSIX ones; `--help` lists them.",
        Sign(
            (": unrecognized option", ": invalid option", ": unrecognized: -"),
            r"(\w{1,12}): (?:unrecognized|invalid option)",
            also=_BUSYBOX,
        ),
    ),
)

_SHADOWED = (
    Cause(
        "grep-is-rg",
        "`grep` is an alias of ripgrep in this shell, which takes other flags. Write "
        "`command grep` for the real one, or use rg's own syntax.",
        Sign(
            ("rg: unrecognized flag", "rg: error parsing flag", "rg: regex parse error"),
            uses=("grep ",),
            command=r"(?:^|[\n;&|(]) {0,8}grep ",
            unless=r"\brg\b",
        ),
    ),
    Cause(
        "grep-given-rg-flags",
        "Plain grep has none of rg's `--type`, `--glob` or `--hidden`. Write `grep -rn "
        "--include='*.py' PATTERN DIR`, or call rg by its full path if it is installed.",
        Sign(
            ("grep: unrecognized option ", "grep: invalid option -- "),
            r"grep: (?:[a-z ]{0,20}[`']--(?:type|glob|hidden)['=]"
            r"|invalid option -- '?[gt]\b)",
            ("grep ", "rg "),
            unless=r"""grep(?: -\w{1,8}){0,4} ['"]-""",
        ),
        fact="grep has none of rg's `--type`, `--glob` or `--hidden`. Write `grep -rn "
        "--include='*.py'`.",
    ),
    Cause(
        "find-is-fd",
        "`find` is an alias of fd in this shell, which takes other arguments. Write "
        "`command find` for the real one.",
        Sign(
            (*_CLAP, "[fd error]"),
            uses=("find ",),
            unless=r"\bfd(?:find)? ",
            also=("Usage: fd", "[fd error]", "--type <filetype>", "--max-results"),
        ),
    ),
    Cause(
        "ls-is-eza",
        "`ls` is an alias of eza or a like tool in this shell, which takes other flags. Write "
        "`command ls` for the real one.",
        Sign(
            ("eza: ", "exa: "),
            r"e[zx]a: (?:Unknown arg|Option |Flag )",
            ("ls",),
            unless=r"\be[zx]a ",
        ),
        Sign(
            ("error: invalid value '", "error: a value is required for '"),
            r"error: [^\n]{1,300}for '--(?:time <FIELD>|icons|classify)",
            ("ls ",),
            unless=r"\be[zx]a ",
        ),
    ),
    Cause(
        "cat-is-bat",
        "`cat` is an alias of bat in this shell, which takes other flags. Write `command cat` for "
        "the real one.",
        Sign(_CLAP, uses=("cat -",), unless=r"\bbat(?:cat)? ", also=("Usage: bat",)),
    ),
    Cause(
        "cd-is-zoxide",
        "`cd` is replaced by zoxide in this shell. Write `builtin cd` with the folder's full path.",
        Sign(("zoxide: no match found",), uses=("cd ",)),
        Sign(
            ("__zoxide_z",),
            r"[^\n]{0,60}(?:not found: __zoxide_z|__zoxide_z: command)",
            ("cd ",),
            unless="builtin cd",
        ),
    ),
    Cause(
        "other-alias",
        "`du`, `ps` or `sed` is an alias of a newer tool in this shell, which takes other flags. "
        "Put `command` before it, as in `command du`, for the real one.",
        Sign(
            _CLAP,
            command=START + r"(?:du|ps|df|sed) " + ARGUMENTS + "-?",
            unless=r"\b(?:dust|procs|sd) ",
            also=("Usage: dust", "Usage: procs", "Usage: sd "),
        ),
    ),
    Cause(
        "alias-asks-first",
        "`cp` and `mv` are aliased to ask before they replace a file. Nothing can answer here, so "
        "the target stays unchanged. Use a new name, or change the file with your edit tool.",
        Sign(
            ("? (y/n [n])", "cp: overwrite '", "mv: overwrite '"),
            r"(?:(?:cp|mv): )?overwrite ",
            ("cp ", "mv "),
            unless=r"\b(?:cp|mv) -\w{0,4}i",
        ),
    ),
)

CAUSES = for_any_task(*_SHADOWED, *_BSD, *_GNU)
