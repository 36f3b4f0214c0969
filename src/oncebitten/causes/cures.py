"""The settings and packages that remove known causes for good. The hook never imports this.

None widens a sandbox or turns a safeguard off. Nor does any put GNU's tools in place of BSD's,
which would break the scripts that were written for the machine.
"""

from __future__ import annotations

from typing import NamedTuple

from oncebitten.causes.cause import Cause
from oncebitten.causes.sandboxes import CACHE_VARIABLES


class Cure(NamedTuple):
    #: What it does, for a person.
    effect: str
    #: The program that `command` installs.
    program: str = ""
    command: str = ""
    #: Which tool's settings `lines` go in, "zsh", "git" or "codex", and in which of its files.
    tool: str = ""
    file: str = ""
    lines: str = ""
    #: An expression for a line which shows that the file has this setting, whatever its value.
    mark: str = ""


#: Each client sets one of these in the shells that it starts. zsh reads `.zshenv` in every shell.
_AGENTS = "$CLAUDECODE$CODEX_THREAD_ID$GEMINI_CLI$OPENCODE$CURSOR_AGENT"
_FOR_AGENTS = f"[[ -z {_AGENTS} ]] || "


def _zsh_option(option: str, effect: str) -> Cure:
    return Cure(
        f"In an agent's shell, zsh then {effect}, as bash does. Your own shell stays as it is.",
        tool="zsh",
        file=".zshenv",
        lines=f"{_FOR_AGENTS}unsetopt {option}",
        mark=rf"\b(?:unsetopt\b.* |setopt\b.* no_?){option.replace('no', 'no_?')}\b",
    )


def _git_option(section: str, key: str, effect: str) -> Cure:
    lines = f"[{section}]\n    {key} = true"
    return Cure(effect, tool="git", file=".gitconfig", lines=lines, mark=rf"\b{key}\b")


_SETTINGS = {
    "zsh-glob-for-program": _zsh_option("nomatch", "passes on a glob that matches no file"),
    "zsh-equals": _zsh_option("equals", "leaves a word that starts with `=` alone"),
    "git-no-upstream": _git_option(
        "push",
        "autoSetupRemote",
        "A plain `git push` then publishes a new branch, for you too. It takes git 2.37 or later.",
    ),
    "git-rebase-with-changes": _git_option(
        "rebase",
        "autoStash",
        "A rebase then sets uncommitted changes aside and puts them back, for you too.",
    ),
}

#: By cause: the program, and the package that has it in Homebrew, apt and WinGet. Homebrew's
#: coreutils gives their plain names to just those programs that macOS lacks.
_PACKAGES = {
    "no-rg": ("rg", "ripgrep", "ripgrep", "BurntSushi.ripgrep.MSVC"),
    "no-jq": ("jq", "jq", "jq", ""),
    "no-fd": ("fd", "fd", "", ""),  # Debian calls the program fdfind
    "no-tree": ("tree", "tree", "tree", ""),
    "no-wget": ("wget", "wget", "wget", ""),
    "no-timeout": ("timeout", "coreutils", "", ""),
    "no-tac": ("tac", "coreutils", "", ""),
    "no-nproc": ("nproc", "coreutils", "", ""),
    "no-shuf": ("shuf", "coreutils", "", ""),
    "no-gnu-checksum": ("sha256sum", "coreutils", "", ""),
    "no-python": ("python", "", "python-is-python3", ""),
    "no-curl": ("curl", "", "curl", ""),
    "no-bc": ("bc", "", "bc", ""),
    "no-sqlite3": ("sqlite3", "", "sqlite3", ""),
    "no-ss": ("ss", "", "iproute2", ""),
    "no-free": ("free", "", "procps", ""),
    "no-watch": ("watch", "", "procps", ""),
    "no-zip": ("unzip", "", "zip unzip", ""),
}
_INSTALLERS = {"brew": "brew install", "apt": "sudo apt install", "winget": "winget install"}
_HOMEBREW_PYTHON = Cure(
    "`python` is then Homebrew's, unless a virtual environment is active.",
    program="python",
    command="brew install python",
    tool="zsh",
    file=".zprofile",
    lines='export PATH="$PATH:$(brew --prefix python)/libexec/bin"',
    mark=r"python.*/libexec/bin",
)

#: The folders of these hold settings or logins too, or their variable moves other tools' as well.
_NOT_ONLY_CACHES = ("CARGO_HOME", "GRADLE_USER_HOME", "DOTNET_CLI_HOME", "XDG_CACHE_HOME")

#: Where a cause's `is_of_machine` does not say whose file its fact belongs in.
_OF_A_PROJECT = ("venv-without-pip", "corepack-version", "asdf-no-version", "mise-no-version")
_OF_A_PERSON = ("python-without-tomllib", "gh-projects-classic")


def cure_for(name: str, installer: str, clients: set[str], temporary_folder: str) -> Cure | None:
    """`installer` is "brew", "apt", "winget" or empty. `clients` are those that met the cause."""
    if (name, installer) == ("no-python", "brew"):
        return _HOMEBREW_PYTHON
    if name in _PACKAGES:
        program, *packages = _PACKAGES[name]
        if package := dict(zip(_INSTALLERS, packages, strict=True)).get(installer):
            command = f"{_INSTALLERS[installer]} {package}"
            return Cure(f"Agents then have `{program}`.", program, command)
    variable = CACHE_VARIABLES.get(name)
    # Codex's sandbox may write to the temporary folder as it is.
    if variable and variable not in _NOT_ONLY_CACHES and clients == {"codex"} and temporary_folder:
        folder = f"{temporary_folder}/{name.removeprefix('unwritable-')}"
        return Cure(
            "Codex's commands then keep that cache where its sandbox may write already. If the "
            "file sets other variables, put this one with them.",
            tool="codex",
            file="config.toml",
            lines=f'[shell_environment_policy.set]\n{variable} = "{folder}"',
            mark=rf"\b{variable}\b",
        )
    return _SETTINGS.get(name)


def is_personal(cause: Cause) -> bool:
    """Whether it comes with a person's machine or agent into every project, and is not a team's."""
    if cause.name in (*_OF_A_PERSON, *_SETTINGS):
        return True
    return (cause.is_of_machine or cause.is_for_any_task) and cause.name not in _OF_A_PROJECT
