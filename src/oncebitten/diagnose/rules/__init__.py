"""The forms in which tools report errors, one module for each family of tools."""

from __future__ import annotations

from oncebitten.diagnose.rules import (
    agent_tools,
    cloud,
    compilers,
    databases,
    exceptions,
    general,
    git,
    http,
    linters,
    packages,
    shells,
    test_runners,
    wrappers,
)

#: Where two rules match one line, the earlier has it: the particular come before the general.
RULES = (
    *agent_tools.RULES,
    *test_runners.RULES,
    *packages.RULES,
    *git.RULES,
    *shells.RULES,
    *linters.RULES,
    *compilers.RULES,
    *databases.RULES,
    *cloud.RULES,
    *http.RULES,
    *wrappers.RULES,
    *exceptions.RULES,
    *general.RULES,
)
