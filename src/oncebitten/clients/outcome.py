"""What an exit code says of a step. Light."""

from __future__ import annotations

from oncebitten.model.step import Step


def record_exit(step: Step, exit_code: object) -> None:
    """Set the code and the status. Anything but a 32-bit number leaves the outcome unknown."""
    if isinstance(exit_code, (str, float)):
        digits = str(exit_code).removesuffix(".0")
        is_whole = len(digits) < 12 and digits.removeprefix("-").isdecimal()
        exit_code = int(digits) if is_whole else None
    if type(exit_code) is int and abs(exit_code) < 2**32:
        # Windows reports a crash both ways; the signed form fits a database's integer.
        exit_code = (exit_code + 2**31) % 2**32 - 2**31
        step.exit_code, step.status = exit_code, "error" if exit_code else "ok"
    else:
        step.exit_code, step.status = None, "unknown"
