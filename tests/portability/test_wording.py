"""One error, as Linux, macOS and Windows word it."""

import unicodedata

import pytest

from oncebitten.core.step import Step
from oncebitten.diagnose.steps import diagnose

UNKNOWN = "is not recognized as a name of a cmdlet, function, script file, or executable program."
MAC_TEMP = "/private/var/folders/zz/q7x1k2m90bd4_c5v8n3w0000gn/T"


def powershell_5(name, message, category="ObjectNotFound"):
    """It wraps its lines at the console's width."""
    return (
        f"{name} : {message}\r\nAt line:2 char:1\r\n+ {name} x\r\n+ ~~~~~~\r\n"
        f"    + CategoryInfo          : {category}: (x:String) [], SomeException\r\n"
        "    + FullyQualifiedErrorId : SomeId\r\n \r\n"
    )


def powershell_7(name, message):
    """As it prints the error of a script, which is how Codex runs every command."""
    return f"{name}: \r\nLine |\r\n   2 |  {name} x\r\n     |  ~~~~~~\r\n     | {message}\r\n"


def traceback(file, error, newline="\n"):
    lines = ["Traceback (most recent call last):", f'  File "{file}", line 3, in <module>', error]
    return newline.join([*lines, ""])


def not_there(path):
    return f"Cannot find path '{path}' because it does not exist."


#: For each command, the same error on several systems.
ERRORS = {
    "jq . a.json": [
        "bash: line 1: jq: command not found",
        "(eval):1: command not found: jq",
        "zsh:1: command not found: jq",
        "/usr/bin/bash: line 1: jq: command not found\r\n",
        "'jq' is not recognized as an internal or external command,\r\n"
        "operable program or batch file.\r\n",
        powershell_5("jq", "The term 'jq' is not recognized as the name of a \r\ncmdlet, function"),
        f"jq: The term 'jq' {UNKNOWN}\r\nCheck the spelling of the name, and try again.",
        powershell_7("jq", f"The term 'jq' {UNKNOWN}\r\nCheck the spelling of the name."),
    ],
    "cd web": [
        "bash: line 1: cd: web: No such file or directory",
        "(eval):cd:1: no such file or directory: web",
        powershell_5("cd", not_there(r"C:\Users\a.b\My App\web")),
        powershell_5("Set-Location", not_there(r"D:\src\web").replace("does ", "does \r\n")),
        "Set-Location: " + not_there(r"C:\src\web"),
        powershell_7("Set-Location", not_there(r"C:\Users\bo\app\web")),
    ],
    "cat notes.md": [
        "cat: notes.md: No such file or directory",
        "cat: '/c/Users/a.b/My App/notes.md': No such file or directory\r\n",
        powershell_5("cat", not_there(r"C:\Users\a.b\My App\notes.md")),
        powershell_7("Get-Content", not_there(r"C:\src\notes.md")),
    ],
    "ls build": [
        "ls: cannot access 'build': No such file or directory",
        "ls: build: No such file or directory",
        powershell_7("Get-ChildItem", not_there(r"C:\src\build")),
    ],
    "rm old.txt": [
        "rm: cannot remove 'old.txt': No such file or directory",
        "rm: old.txt: No such file or directory",
    ],
    "cp a.txt b.txt": [
        "cp: cannot stat 'a.txt': No such file or directory",
        "cp: a.txt: No such file or directory",
    ],
    "mkdir out": [
        "mkdir: cannot create directory ‘out’: File exists",
        "mkdir: out: File exists",
    ],
    "./run.sh": [
        "bash: line 1: ./run.sh: Permission denied",
        "(eval):1: permission denied: ./run.sh",
    ],
    "python app.py": [
        traceback(file, "ModuleNotFoundError: No module named 'yaml'", newline)
        for file, newline in [
            ("/home/al/app/app.py", "\n"),
            (f"{MAC_TEMP}/tmpa1b2c3d4/app.py", "\n"),
            (r"C:\Users\a.b\My App\app.py", "\r\n"),
        ]
    ],
    "python load.py": [
        traceback("load.py", f"FileNotFoundError: [Errno 2] No such file or directory: {path!r}")
        for path in [
            "/home/al/app/résumé.csv",
            unicodedata.normalize("NFD", "/Users/zoë/app/résumé.csv"),
            f"{MAC_TEMP}/résumé.csv",
            r"C:\Users\a.b\My App\résumé.csv",
        ]
    ],
    "python gone.py": [
        f"{python}: can't open file {path!r}: [Errno 2] No such file or directory"
        for python, path in [
            ("python", "/home/al/app/gone.py"),
            ("/opt/homebrew/Frameworks/Python.framework/MacOS/Python", "/Users/bo/gone.py"),
            (r"C:\Program Files\Python312\python.exe", r"C:\Users\a.b\My App\gone.py"),
        ]
    ],
    "python serve.py": [
        traceback("serve.py", f"OSError: [Errno {number}] Address already in use")
        for number in (98, 48)
    ],
    "python ask.py": [
        traceback("ask.py", f"ConnectionRefusedError: [Errno {number}] Connection refused")
        for number in (111, 61)
    ],
    "node gone.js": [
        f"Error: Cannot find module '{path}'\r\n    at Module._load (node:internal/loader:1:2)"
        for path in ("/home/al/app/gone.js", "/Users/bo/gone.js", r"C:\Users\a.b\My App\gone.js")
    ],
    "npm test": [
        f"npm error code ENOENT\nnpm error errno {number}\nnpm error enoent Could not read "
        f"package.json: Error: ENOENT: no such file or directory, open '{folder}package.json'"
        for number, folder in [(-2, "/Users/bo/app/"), (-4058, "C:\\Users\\a.b\\My App\\")]
    ],
    "go build": [
        f"# app\n{file}:4:2: undefined: render"
        for file in ("./main.go", "/Users/bo/app/main.go", r".\main.go", r"C:\src\app\main.go")
    ],
    "npx tsc": [
        f"{file}(3,1): error TS2304: Cannot find name 'render'.\r\n"
        for file in ("src/a.ts", r"src\a.ts", "C:/Users/bo/app/src/a.ts")
    ],
    "git status": [
        "fatal: not a git repository (or any of the parent directories): .git",
        powershell_5(
            "git",
            "fatal: not a git repository (or any of the parent directories): .git",
            "NotSpecified",
        )
        .replace("SomeId", "NativeCommandError")
        .replace("SomeException", "RemoteException"),
    ],
}


def problem_of(command, output):
    problem = diagnose(Step(command=command, output=output, status="error", exit_code=1)).problem
    assert problem, output
    return problem


@pytest.mark.parametrize("command", ERRORS)
def test_an_error_has_one_fingerprint_on_every_system(command):
    problems = [problem_of(command, output) for output in ERRORS[command]]
    templates = [(one.error_class, one.template, one.extension) for one in problems]
    assert len({one.fingerprint for one in problems}) == 1, templates


def test_the_errors_are_still_told_apart():
    last = {problem_of(command, outputs[-1]).fingerprint for command, outputs in ERRORS.items()}
    assert len(last) == len(ERRORS)


def test_powershells_own_error_is_known_by_its_message_in_either_version():
    message = "A parameter cannot be found that matches parameter name '{}'."
    old, new, other = (
        problem_of("Remove-Item -rf out", form("Remove-Item", message.format(name)))
        for form, name in [(powershell_5, "rf"), (powershell_7, "rf"), (powershell_7, "la")]
    )
    assert old.fingerprint == new.fingerprint != other.fingerprint
