"""The errors that a user is told about in words, with no traceback."""


class OncebittenError(Exception):
    """Something failed. The message names the cause, the file and the next step."""

    exit_status = 1


class InputError(OncebittenError):
    """What the user gave can't be used."""

    exit_status = 2
