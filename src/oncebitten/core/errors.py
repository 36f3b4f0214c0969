"""The errors that a user is told about in words, with no traceback."""

#: The exit status after Ctrl-C.
INTERRUPTED = 130
NO_WINDOWS = (
    "it needs Linux, macOS or WSL, and does not run on Windows itself.\n"
    "Install it in WSL, where `oncebitten learn /mnt/c/Users/NAME/.claude` reads Windows' history."
)


class OncebittenError(Exception):
    """Something failed. The message names the cause, the file and the next step."""

    exit_status = 1


class InputError(OncebittenError):
    """What the user gave can't be used."""

    exit_status = 2


class NoRoomError(OncebittenError):
    """The disk is full."""


def in_words(error: BaseException, next_step: str = "") -> str:
    """Only our own messages are repeated: another may quote a transcript, or what is stored."""
    if isinstance(error, OncebittenError):
        return str(error)
    cause = f"a fault of its own ({type(error).__name__})"
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename or 'input or output'}: {error.strerror}"
    return f"{cause}. {next_step}".rstrip()
