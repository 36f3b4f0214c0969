"""Standard programs that are missing but have a stand-in, and version managers. Light."""

from __future__ import annotations

from oncebitten.causes.cause import POWERSHELL, SH, SHELL, ZSH, Cause, Sign, for_any_task

#: Each shell's way to say so, with the program's name as the last group.
_NOT_FOUND = (
    rf"{ZSH}command not found: (\S{{1,40}})$"
    rf"|{SH}(?:exec: )?(\S{{1,40}}): (?:command )?not found$"
    r"|(?:fish: Unknown command:|Command) '?([\w.-]{1,40})'?(?:$| not found)"
    r"|(?:env|xargs|timeout|nohup): (?:failed to run command )?[‘']?([\w.-]{1,40})[’']?: No such f"
    rf"|{POWERSHELL}(?:The term )?'([\w.-]{{1,40}})' is not recognized"
    r"|([\w.-]{1,40}): command not found$"
)


def _absent(*programs: str, unless: str = "") -> Sign:
    """The cues hold the name, so that the hook does not import the table for any "not found"."""
    cues: tuple[str, ...] = ()
    for name in programs:
        cues += (f"found: {name}", f"command: {name}", f"{name}: command not", f"{name}: not found")
        cues += (
            f"'{name}' is not",
            f"'{name}' not found",
            f"{name}: No such",
            f"{name}': No such",
            f"{name}’: No such",
        )
    return Sign(cues, _NOT_FOUND, programs, unless=unless, subjects=programs)


_STAND_INS = (
    Cause(
        "no-timeout",
        "There is no `timeout` command here. Run the command without it and set the shell tool's "
        "own time limit, or write `perl -e 'alarm shift; exec @ARGV' SECONDS command`.",
        _absent("timeout", "gtimeout"),
        fact="There is no `timeout` command here. Run commands without it, and set the shell "
        "tool's own time limit.",
    ),
    Cause(
        "no-python",
        "There is no `python` on the PATH here. Use `python3`, or the project's own environment, "
        "as in `.venv/bin/python` or `uv run python`.",
        _absent("python"),
        Sign(("pyenv: python: command not found",), uses=("python",)),
        fact="There is no `python` on the PATH here. Use `python3`, or the project's "
        "`.venv/bin/python`.",
    ),
    Cause(
        "no-rg",
        "ripgrep is not installed here. Use `grep -rnE PATTERN DIR` or `git grep -n`, and "
        "`git ls-files` or `find` for `rg --files`. In PowerShell use `Select-String`.",
        _absent("rg"),
        fact="`rg` is not installed here. Use `grep -rnE`, `git grep` or `find`; in PowerShell, "
        "`Select-String`.",
    ),
    Cause(
        "no-fd",
        "There is no `fd` here. Use `find DIR -name 'PATTERN'`.",
        _absent("fd"),
    ),
    Cause(
        "no-tree",
        "There is no `tree` here. Use `find DIR -maxdepth 2`, or `git ls-files`.",
        _absent("tree"),
    ),
    Cause(
        "no-jq",
        "There is no `jq` here. Read the JSON with Python's `json` module or with `node -e`; "
        "`gh` has its own `--jq` flag.",
        _absent("jq"),
    ),
    Cause(
        "no-tac",
        "There is no `tac` here. Use `tail -r` to reverse lines.",
        _absent("tac"),
    ),
    Cause(
        "no-nproc",
        "There is no `nproc` here. Use `getconf _NPROCESSORS_ONLN`.",
        _absent("nproc"),
    ),
    Cause(
        "no-gnu-checksum",
        "GNU's checksum commands are missing here. Use `shasum -a 256` for sha256sum, and `md5` "
        "for md5sum.",
        _absent("sha256sum", "sha1sum", "md5sum"),
    ),
    Cause(
        "no-bsd-checksum",
        "BSD's checksum commands are missing here. Use `sha256sum` or `md5sum`.",
        _absent("shasum", "md5"),
    ),
    Cause(
        "no-wget",
        "There is no `wget` here. Use `curl -fL -o FILE URL`.",
        _absent("wget"),
    ),
    Cause(
        "no-curl",
        "There is no `curl` here. Use `wget -qO- URL`, or Python's `urllib.request`.",
        _absent("curl"),
    ),
    Cause(
        "no-ss",
        "There is no `ss` here. List listening ports with `lsof -nP -iTCP -sTCP:LISTEN`.",
        _absent("ss"),
    ),
    Cause(
        "no-port-lister",
        "`netstat` or `lsof` is not installed here. List listening ports with `ss -ltnp`, or on "
        "Windows with `netstat -ano`.",
        _absent("netstat"),
        Sign(
            ("found: lsof", "lsof: command not", "lsof: not found"),
            _NOT_FOUND,
            ("lsof",),
            r"lsof [^\n|;]{0,20}-\w{0,3}i",
            subjects=("lsof",),
        ),
    ),
    Cause(
        "no-free",
        "There is no `free` here. On macOS use `vm_stat`, and `sysctl -n hw.memsize` for the "
        "total.",
        _absent("free"),
    ),
    Cause(
        "no-setsid",
        "There is no `setsid` here. Use `nohup command > LOG 2>&1 &`, or the shell tool's own "
        "background mode.",
        _absent("setsid"),
    ),
    Cause(
        "no-watch",
        "There is no `watch` here. Use a loop that ends: `for i in 1 2 3; do command; sleep 5; "
        "done`.",
        _absent("watch"),
    ),
    Cause(
        "no-shuf",
        "There is no `shuf` here. Use `sort -R`, with `head` for a sample.",
        _absent("shuf"),
    ),
    Cause(
        "no-bc",
        "There is no `bc` here. Use `awk 'BEGIN { print 1 / 3 }'`, or `$((…))` for whole numbers.",
        _absent("bc"),
    ),
    Cause(
        "no-hex-dump",
        "`xxd` or `hexdump` is not installed here. Use `od -A x -t x1`, or `od -c`.",
        _absent("xxd", "hexdump"),
    ),
    Cause(
        "no-zip",
        "The zip commands are not installed here. Use `python3 -m zipfile`, with `-l` to list, "
        "`-e` to extract or `-c` to create.",
        _absent("unzip", "zip"),
    ),
    Cause(
        "no-sqlite3",
        "The `sqlite3` command is not installed here. Use Python's built-in `sqlite3` module.",
        _absent("sqlite3"),
    ),
    Cause(
        "no-dig",
        "`dig` or `nslookup` is not installed here. Use `getent hosts NAME`.",
        _absent("dig", "nslookup"),
    ),
    Cause(
        "no-time",
        "`/usr/bin/time` is not installed here. Use bash's own `time` keyword.",
        Sign(("/usr/bin/time: ",), SH + "/usr/bin/time: (?:No such|not found)", ("/usr/bin/time",)),
    ),
    Cause(
        "no-pwsh",
        "PowerShell 7 (`pwsh`) is not on the PATH here. On Windows use `powershell`.",
        Sign(("'pwsh' is not recognized",), _NOT_FOUND, ("pwsh",)),
    ),
)

_PACKAGES = (
    Cause(
        "no-pip",
        "There is no `pip` on the PATH here. Use `python3 -m pip` in a virtual environment, or "
        "`uv pip`.",
        _absent("pip", "pip3"),
    ),
    Cause(
        "venv-without-pip",
        "The virtual environment has no pip, as is usual when uv makes one. Use `uv pip` in place "
        "of `python -m pip`.",
        Sign(("No module named pip",), r"\S{0,300}venv\S{1,40}: No module named pip$", ("pip",)),
        Sign(
            ("venv/bin/pip",),
            rf"{ZSH}no such file or directory: \S{{0,300}}venv/bin/pip3?$"
            rf"|{SH}\S{{0,300}}venv/bin/pip3?: No such file",
            ("bin/pip",),
        ),
    ),
    Cause(
        "script-of-missing-python",
        "The Python that a tool on the PATH needs is gone. Run Python tools from the project's "
        "own environment, as in `uv run TOOL` or `.venv/bin/python -m TOOL`.",
        Sign(
            ("bad interpreter",),
            SHELL + r"(?!\S{0,300}venv/)\S{1,300}/bin/([\w.-]{1,40}): "
            r"(?:bad interpreter: )?\S{1,300}/python",
        ),
    ),
    Cause(
        "externally-managed-python",
        "This Python belongs to the system and takes no packages. Make a virtual environment "
        "(`python3 -m venv .venv`) and use `.venv/bin/pip`, or run `uv run --with PACKAGE …`.",
        Sign(("error: externally-managed-environment",)),
        Sign(("is externally managed",), r"error: The interpreter at ", ("uv ",)),
        fact="The system's Python refuses `pip install`. Use a virtual environment (`python3 -m "
        "venv .venv`), or `uv run --with PACKAGE`.",
    ),
    Cause(
        "no-docker-compose",
        "There is no `docker-compose` command here. Use the plugin: `docker compose`.",
        _absent("docker-compose"),
    ),
    Cause(
        "no-compose-plugin",
        "This Docker has no Compose plugin. Use the separate command, `docker-compose`.",
        Sign(
            (
                "docker: 'compose' is not a docker command",
                "docker: unknown command: docker compose",
            ),
            uses=("docker compose",),
        ),
    ),
    Cause(
        "no-package-manager",
        "pnpm or yarn is not on the PATH here. Run it through Node's own shim, as in `corepack "
        "pnpm …` or `corepack yarn …`, or as `npx pnpm …`.",
        _absent("pnpm", "yarn", unless=r"\b(?:corepack|npx) "),
    ),
)

_VERSION_MANAGERS = (
    Cause(
        "nvm-not-loaded",
        "`nvm` is a shell function, and this shell has not loaded it. Put "
        "`. ~/.nvm/nvm.sh &&` before it, in the same command.",
        _absent("nvm"),
    ),
    Cause(
        "nvm-lazy-loader",
        "`node` and `npm` are lazy-loading functions here, and their helper is missing in this "
        "shell. Run `unset -f node npm npx; . ~/.nvm/nvm.sh` first, in the same command.",
        Sign(
            ("command not found: ",),
            r"(node|npm|npx):\d{1,3}: command not found: \w{0,20}nvm",
            ("node", "npm", "npx"),
        ),
        fact="`node` and `npm` are broken lazy loaders in this shell. Put `unset -f node npm npx; "
        ". ~/.nvm/nvm.sh;` before them.",
    ),
    Cause(
        "sdkman-not-loaded",
        "`sdk` is a shell function, and this shell has not loaded it. Put "
        "`. ~/.sdkman/bin/sdkman-init.sh &&` before it, in the same command.",
        _absent("sdk"),
    ),
    Cause(
        "conda-not-initialised",
        "`conda activate` needs a hook that this shell has not loaded. Use "
        "`conda run -n NAME command`.",
        Sign(
            ("CondaError: Run 'conda init'", "CommandNotFoundError: Your shell has not been"),
            uses=("activate",),
        ),
    ),
    Cause(
        "cargo-not-on-path",
        "Rust's tools are not on this shell's PATH. If rustup is installed, put `export "
        'PATH="$HOME/.cargo/bin:$PATH" &&` before `cargo`.',
        _absent("cargo", "rustc", "rustup", unless=r"\.cargo/"),
    ),
    Cause(
        "rustup-no-default",
        "rustup has no default toolchain here. Name one from `rustup toolchain list`, as in "
        "`cargo +stable …`.",
        Sign(("error: rustup could not choose a version",)),
    ),
    Cause(
        "pyenv-version",
        "pyenv's selected Python is missing here, or lacks some commands. Pick one from `pyenv "
        "versions`, and put `PYENV_VERSION=…` before the command.",
        Sign(("pyenv: version `",), r"pyenv: version `\S{1,60}' is not installed", ("py", "pip")),
        Sign(("exists in these Python versions",), r"The `(\S{1,60})' command exists in these"),
    ),
    Cause(
        "rbenv-version",
        "rbenv's selected Ruby is missing here, or lacks some commands. Pick one from `rbenv "
        "versions`, and put `RBENV_VERSION=…` before the command.",
        Sign(("exists in these Ruby versions",), r"The `(\S{1,60})' command exists in these"),
    ),
    Cause(
        "system-ruby",
        "`ruby` is the system's old one, because this shell has not loaded the version manager. "
        "Run commands through it, as in `rbenv exec bundle …` or `mise exec -- bundle …`.",
        Sign(
            ("/System/Library/Frameworks/Ruby.framework",),
            r"/System/Library/\S{1,200} [^\n]{0,60}Could not find 'bundler'",
        ),
    ),
    Cause(
        "asdf-no-version",
        "asdf has no version selected for some tools here. Pick one from `asdf list`, and put "
        "`ASDF_<TOOL>_VERSION=…` before the command.",
        Sign(("No version is set for command ",), r"No version is set for command (\S{1,60})"),
    ),
    Cause(
        "mise-no-version",
        "mise has no version selected for some tools here. Pick one from `mise ls`, and run `mise "
        "exec TOOL@VERSION -- command`.",
        Sign(("No version is set for shim",), r"mise ERROR No version is set for shim: (\S{1,60})"),
    ),
    Cause(
        "goroot-of-another-go",
        "`GOROOT` points at another version of Go than the `go` on the PATH. Put `env -u GOROOT` "
        "before the command, or run it through the version manager, as in `mise exec -- go …`.",
        Sign(("does not match go tool version",), 'compile: version "go', unless="-u GOROOT"),
        fact="`GOROOT` points at another version of Go than the one on the PATH. Run `env -u "
        "GOROOT go …`.",
    ),
    Cause(
        "corepack-version",
        "The project pins another version of Yarn than the one on the PATH. Run it through "
        "Corepack: `corepack yarn …`.",
        Sign(('defines "packageManager": "yarn@',), r"error This project's package\.json defines"),
    ),
    Cause(
        "macos-java-stub",
        "`java` here is macOS's stub, which finds no JDK. Set `JAVA_HOME` to an installed one, "
        "such as Homebrew's (`brew --prefix openjdk`), and put its `bin` on the PATH.",
        Sign(("Unable to locate a Java Runtime",), r"The operation couldn.t be completed\. Unable"),
        fact="`java` here is macOS's stub. Set `JAVA_HOME` to a JDK (`brew --prefix openjdk`), "
        "and put its `bin` on the PATH.",
    ),
    Cause(
        "xcode-not-selected",
        "The selected developer folder has no Xcode, only the command line tools. Put "
        "`DEVELOPER_DIR=/Applications/Xcode.app/Contents/Developer` before `xcodebuild`.",
        Sign(("requires Xcode, but active developer",), r"xcode-select: error: tool "),
    ),
)

CAUSES = (*_VERSION_MANAGERS, *for_any_task(*_STAND_INS), *_PACKAGES)
