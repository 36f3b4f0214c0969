"""Read the samples in `samples/`, and run one against the real programs.

    @@ zsh-equals in zsh with jq     the cause, or `-` for none; the shell and programs, if it runs
    $ echo ===                       each line of the command
    zsh:1: == not found              its output
    cure$ echo '==='                 each line of a command that follows the advice

`by tool` after the cause marks a call of a tool that is no shell. An output without `in` was
written from knowledge of the program.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from oncebitten.core.text import clean
from tests.support.programs import program

#: All that a sample finds on its PATH, unless it asks for more.
_STANDARD = """
    awk base64 bash cat chmod cp cut date dirname echo env find getconf git grep head ls md5sum
    mkdir mktemp mv od perl sed sh sha256sum sleep sort stat tac tail touch tr true uname wc xargs
"""
_SHELL_FLAGS = {"pwsh": ("-NoProfile", "-NonInteractive", "-Command"), "fish": ("-N", "-c")}
_FILES = {
    "a.txt": "one\n--flag\ncall(x)\n",
    "b.txt": "two\n",
    "data.json": '{"my-key": 1, "text": "a\\nb"}\n',
    "src/app.py": "print('ready')\n",
    "app/[id]/page.tsx": "page\n",
    "app/(shop)/page.tsx": "page\n",
    "arrays.sh": "names=(a b)\necho ${names[0]}\n",
    "windows.sh": "echo one\r\n\r\necho two\r\n",
}


@dataclass(frozen=True)
class Sample:
    place: str
    cause: str | None
    is_shell: bool
    #: The shell that runs it, and then the other programs that it needs. Empty if it does not run.
    programs: tuple[str, ...]
    command: str
    output: str
    cure: str


def _parse(place: str, text: str) -> Sample:
    header, *lines = text.rstrip("\n").split("\n")
    name, *words = header.split()

    def marked(mark: str) -> str:
        return "\n".join(line.removeprefix(mark) for line in lines if line.startswith(mark))

    return Sample(
        place=f"{place}-{name}",
        cause=None if name == "-" else name,
        is_shell=words != ["by", "tool"],
        programs=tuple(word for word in words[1:] if word != "with") if "in" in words else (),
        command=marked("$ "),
        output="\n".join(line for line in lines if not line.startswith(("$ ", "cure$ "))),
        cure=marked("cure$ "),
    )


SAMPLES = [
    _parse(f"{file.stem}-{number}", text)
    for file in sorted((Path(__file__).parent / "samples").glob("*.txt"))
    for number, text in enumerate(f"\n{file.read_text('utf-8')}".split("\n@@ ")[1:], 1)
]


def run(sample: Sample, command: str, folder: Path) -> tuple[int, str]:
    """The status and output of a command, in a new folder of small files."""
    work, links = folder / "work", folder / "bin"
    for name, text in _FILES.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(text.encode())
    links.mkdir()
    (links / "python3").symlink_to(Path(sys.executable).resolve())
    for name in {*_STANDARD.split(), *sample.programs}:
        (links / name).symlink_to(program(name))
    (folder / ".gitconfig").write_text(
        "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"
    )
    shell = sample.programs[0]
    done = subprocess.run(
        [shell, *_SHELL_FLAGS.get(shell, ("-c",)), command],
        cwd=work,
        env={"HOME": str(folder), "PATH": str(links), "LANG": "C.UTF-8", "TERM": "dumb"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
    )
    return done.returncode, clean(done.stdout.decode(errors="replace"))
