"""Task runners and build tools that only pass on the news that a child failed."""

from __future__ import annotations

from oncebitten.diagnose.rules.rule import SUMMARY, Rule

RULES = (
    Rule(
        "wrapper",
        (
            "\nmake",
            "\ngmake",
            "xited with code ",
            "failed with exit code ",
            "\nexit status ",
            " task failed\n",
            " script failed",
            "\nLifecycle script",
            "ELIFECYCLE",
            " failed]\n",
            "\nFAIL\n",
            "\nFAILED: ",
            "BUILD FAIL",
            "\nBuild FAILED",
            "could not compile",
            "aborting due to",
            "build stopped",
            "..Failed\n",
            "ld returned 1",
            "Failed to run task",
            "run failed: command",
            "\nFailed:  ",
            " exited (1)",
        ),
        r"g?make(?:\[\d{1,2}\])?: \*\*\* \[.*\] (?!.*ignored)|exit status [1-9]\d{0,2}$"
        r"|(?:error:? |\W{1,3})?(?:script \".{1,100}\" e|E|Process e|Command |Recipe `.{1,60}` )"
        r"(?:xited with|failed (?:on line \d{1,5} )?with exit) code [1-9]"
        r"|(?:\w{1,20} )?ERROR task failed$|husky - [\w-]{1,30} script failed"
        r"|Lifecycle script .* failed"
        r"|\W?ELIFECYCLE|FAIL(?:\t\S{1,300} \[\w{1,9} failed\])?$|FAILED:(?: \S+){1,3}$"
        r"|(?:\[INFO\] )?BUILD FAIL"
        r"|Build FAILED|error: (?:could not compile|aborting due to)|ninja: build stopped"
        r"|[^.]{1,80}\.{3,100}Failed$|collect2: error|task: Failed to run task"
        r"|\W?ERROR\W{1,3}run failed|Failed: {2,9}\S{1,200}#"
        r"|.{0,99}command .{1,500} exited \([1-9]",
        rank=SUMMARY,
        kind="failed",
        proof="always",
    ),
)
