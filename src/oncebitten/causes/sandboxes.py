"""Sandboxes that allow writes in few places, and shells without a terminal. Light."""

from __future__ import annotations

from oncebitten.causes.cause import SHELL, Cause, Sign, for_any_task

_REFUSED = (
    r"(?i:operation not permitted|read-only file system|permission denied|access is denied"
    r"|\bE(?:PERM|ROFS|ACCES)\b)"
)
#: A line with a refusal in it or just below it, unless it is a stack frame or a search's match.
_UNWRITABLE = (
    r'(?! {1,12}(?:File "|at )|\S{1,300}\.(?:md|rst|txt|jsonl?|log|py|go|[jt]s)[:-]\d)'
    rf"(?:[^\n]{{0,600}}\n(?:\nCaused by:\n)?)??[^\n]{{0,600}}?{_REFUSED}"
)

#: By the name of each cause that `_cache` has made, the variable that moves the cache.
CACHE_VARIABLES: dict[str, str] = {}


def _cache(name: str, owner: str, variable: str, *cues: str) -> Cause:
    """A cache under the home folder, known by its path, that a variable can move."""
    CACHE_VARIABLES[f"unwritable-{name}-cache"] = variable
    setting = f'`{variable}="${{TMPDIR:-/tmp}}/{name}-cache"`'
    return Cause(
        f"unwritable-{name}-cache",
        f"{owner} is outside the folders that can be written here. Put {setting} before the "
        "command.",
        Sign(cues, _UNWRITABLE),
        fact=f"{owner} is not writable here. Set {setting}.",
    )


_CACHES = (
    _cache(
        "golangci-lint",
        "golangci-lint's cache",
        "GOLANGCI_LINT_CACHE",
        "Caches/golangci-lint",
        ".cache/golangci-lint",
    ),
    _cache(
        "go", "Go's build cache", "GOCACHE", "Caches/go-build", ".cache/go-build", "l\\go-build"
    ),
    _cache("go-module", "Go's module cache", "GOMODCACHE", "go/pkg/mod/cache"),
    _cache("uv", "uv's cache", "UV_CACHE_DIR", ".cache/uv", "Caches/uv", "uv\\cache"),
    _cache("npm", "npm's cache", "npm_config_cache", ".npm/_cacache", ".npm/_npx", "npm-cache\\_"),
    _cache("yarn", "Yarn's cache", "YARN_CACHE_FOLDER", ".cache/yarn", "Caches/Yarn"),
    _cache("corepack", "Corepack's cache", "COREPACK_HOME", "node/corepack"),
    _cache("deno", "Deno's cache", "DENO_DIR", ".cache/deno", "Caches/deno"),
    _cache("poetry", "Poetry's cache", "POETRY_CACHE_DIR", ".cache/pypoetry", "Caches/pypoetry"),
    _cache("pre-commit", "pre-commit's cache", "PRE_COMMIT_HOME", ".cache/pre-commit"),
    _cache("cargo", "Cargo's registry", "CARGO_HOME", ".cargo/registry/cache", ".cargo/git/db"),
    _cache("gradle", "Gradle's home", "GRADLE_USER_HOME", ".gradle/wrapper", ".gradle/native"),
    _cache("dotnet", ".NET's home", "DOTNET_CLI_HOME", "/.dotnet' is denied", "/.dotnet/"),
    _cache("zig", "Zig's cache", "ZIG_GLOBAL_CACHE_DIR", ".cache/zig"),
    _cache("ccache", "ccache's folder", "CCACHE_DIR", ".cache/ccache", "Caches/ccache"),
    _cache("mise", "mise's cache", "MISE_CACHE_DIR", ".cache/mise", "Caches/mise"),
    _cache("gh", "gh's cache", "XDG_CACHE_HOME", ".cache/gh/"),
    _cache("bytecode", "Python's bytecode cache", "PYTHONPYCACHEPREFIX", "Caches/com.apple.python"),
    _cache(
        "clang",
        "The module cache of Swift and Clang",
        "CLANG_MODULE_CACHE_PATH",
        "clang/ModuleCache",
    ),
    Cause(
        "unwritable-maven-cache",
        "Maven's local repository is outside the folders that can be written here. Add "
        '`-Dmaven.repo.local="${TMPDIR:-/tmp}/maven-cache"`.',
        Sign((".m2/repository",), _UNWRITABLE, ("mvn",)),
    ),
    Cause(
        "unwritable-bun-cache",
        "Bun's temporary folder and cache can't be written here. Put `BUN_TMPDIR` and "
        "`BUN_INSTALL_CACHE_DIR` before the command, set to folders under `${TMPDIR:-/tmp}`.",
        Sign(("error: bun is unable to write files to tempdir",)),
        fact="Bun's cache is not writable here. Set `BUN_TMPDIR` and `BUN_INSTALL_CACHE_DIR` to "
        "temporary folders.",
    ),
    Cause(
        "unwritable-derived-data",
        "Xcode's DerivedData is outside the folders that can be written here. Add "
        '`-derivedDataPath "${TMPDIR:-/tmp}/DerivedData"`.',
        Sign(("Xcode/DerivedData",), _UNWRITABLE, ("xcodebuild",), unless="-derivedDataPath"),
    ),
    Cause(
        "unwritable-matplotlib-cache",
        "Matplotlib's folder is outside those that can be written here. Put "
        '`MPLCONFIGDIR="${TMPDIR:-/tmp}/matplotlib"` before the command.',
        Sign(("OSError: Matplotlib requires access to a writable cache",)),
    ),
    Cause(
        "unwritable-numba-cache",
        "Numba has no folder that it can write its cache to. Put "
        '`NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/numba-cache"` before the command.',
        Sign(("no locator available",), r"(?:E {1,8})?RuntimeError: cannot cache function"),
    ),
)

_TEMPORARY_FILES = (
    Cause(
        "no-file-for-here-document",
        "The shell can't write the temporary file that a here-document needs here. Pass the text "
        "as an argument, as in `python3 -c '…'` or `git commit -m '…'`, or pipe it from `printf`.",
        Sign(("create temp file for here",), SHELL + "can(?:'t|not) create temp file", ("<<",)),
        fact="Here-documents fail here, as the shell can't write a temporary file. Pass the text "
        "as an argument, as in `python3 -c '…'`.",
    ),
    Cause(
        "unwritable-tmp",
        "`/tmp` itself can't be written here. Put temporary files under `$TMPDIR`.",
        # The path must be the command's own: a sandbox also complains of its own files there.
        Sign(
            ("not permitted: /tmp/", "read-only file system: /tmp/"),
            SHELL + r"[a-z -]{1,30}: (/tmp/\S{1,200})$",
            ("/tmp/",),
        ),
        Sign(
            ("Operation not permitted", "Read-only file system"),
            rf"(?:{SHELL}|(?:mkdir|touch|tee|cp): [a-z ]{{0,30}})[‘']?(/tmp/[^\s'’]{{1,200}})"
            "[’']?: (?:Operation not perm|Read-only file)",
            ("/tmp/",),
        ),
    ),
)

_SOCKETS = (
    Cause(
        "no-socket-for-tsx",
        "The `tsx` command opens a socket, which is not allowed here. Run the file with "
        "`node --import tsx FILE`, which needs none.",
        Sign(("listen EPERM",), r"Error: listen EPERM[^\n]{1,300}/tsx-\d{1,9}/"),
    ),
)

_NO_TERMINAL = (
    Cause(
        "docker-without-terminal",
        "There is no terminal here for Docker to attach. Drop `-t` (`-i` in place of `-it`); "
        "with `docker compose exec` or `run`, add `-T`.",
        Sign(("the input device is not a TTY", "cannot attach stdin to a TTY-enabled container")),
    ),
    Cause(
        "git-without-editor",
        "git can't open an editor here. Put `GIT_EDITOR=true` before a command such as `git "
        "rebase --continue` to keep the prepared message, or give one with `-m`.",
        Sign(
            (
                "problem with the editor",
                "Terminal is dumb, but EDITOR unset",
                "unable to start edi",
            ),
            r"error: (?:[Tt]here was a problem with the editor|Terminal is dumb|unable to start)",
            ("git ",),
        ),
        Sign(("error: unknown option `no-edit'",), uses=("rebase --continue",)),
    ),
    Cause(
        "pnpm-without-terminal",
        "pnpm wants to ask before it rebuilds `node_modules`, and there is no terminal here. Put "
        "`CI=true` before the command.",
        Sign(("ERR_PNPM_ABORTED_REMOVE_MODULES_DIR_NO_TTY",), r"[\s\[]{0,3}ERR_PNPM_ABORTED"),
    ),
    Cause(
        "gh-without-terminal",
        "gh can't prompt here, so it needs every answer as a flag: `--title` and `--body` to "
        "create, and one of `--merge`, `--squash` or `--rebase` to merge.",
        Sign(
            ("when not running interactively",),
            r"must provide `--title`|--merge, --rebase, or --squash required",
            ("gh ",),
        ),
        fact="gh can't prompt here. Give `--title` and `--body` to create, and `--merge`, "
        "`--squash` or `--rebase` to merge.",
    ),
    Cause(
        "matplotlib-without-display",
        "There is no display here for Matplotlib. Put `MPLBACKEND=Agg` before the command, and "
        "save the figure to a file.",
        Sign(("ImportError: Cannot load backend",), also=("headless",)),
    ),
    Cause(
        "browser-without-display",
        "There is no display here for a browser's window. Run it headless, or put `xvfb-run` "
        "before the command.",
        Sign(("launched a headed browser without having a XServer",), r"[^\w\n]{0,12}Looks like"),
    ),
)

CAUSES = (*for_any_task(*_TEMPORARY_FILES), *_SOCKETS, *_NO_TERMINAL, *_CACHES)
