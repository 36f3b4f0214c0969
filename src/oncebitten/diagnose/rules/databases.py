"""Database clients, which put the statement's place in front of the server's message."""

from __future__ import annotations

from oncebitten.diagnose.rules.rule import Rule

RULES = (
    Rule(
        "database.postgres",
        ("ERROR:  ", "FATAL:  "),
        r"(?:psql:.{1,400}?)?(?:ERROR|FATAL):  (?P<message>.+?)(?: at character \d{1,6})?$",
        kind="postgres",
    ),
    Rule(
        "database.sqlite",
        (
            "\nParse error",
            "\nRuntime error",
            "\nError: in prepare",
            "\nError: stepping",
            ": near line ",
        ),
        r"(?:(?:Parse|Runtime) error(?: near line \d{1,7}| in .{1,40}?)?:"
        r"|Error: (?:in prepare,|stepping,|near line \d{1,7}:)) (?P<message>.+?)(?: \(\d{1,4}\))?$",
    ),
    Rule(
        "database.mysql",
        ("\nERROR 1", "\nERROR 2", "\nERROR 3"),
        r"ERROR \d{4} \(\w{5}\)(?: at line \d{1,7})?: (?P<message>.+)",
        kind="mysql",
    ),
    Rule(
        "database.redis",
        ("\n(error) ", "\nWRONGTYPE ", "\nNOAUTH ", "\nWRONGPASS ", "\nERR "),
        r"(?:\(error\) )?(?P<message>[A-Z]{3,12} .+?)(?:, with args.*)?$",
        kind="redis",
    ),
)
