"""The forms in which tools report errors, one module for each family of tools."""

from __future__ import annotations

from oncebitten.diagnose.rules import compilers, exceptions, general, shells, testing

#: Where two rules match one line, the earlier has it.
RULES = (*shells.RULES, *testing.RULES, *compilers.RULES, *exceptions.RULES, *general.RULES)
