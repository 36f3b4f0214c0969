"""Tell from the transcript that Gemini CLI has compressed its history. Light.

Its PreCompress event can't: that comes before every request to the model, compressed or not.
The client's experimental context management leaves no record, and is not noticed.
"""

from __future__ import annotations

from oncebitten.core import bounded

#: The reply that the client makes up to follow its summary.
THANKS = "Got it. Thanks for the additional context!"
#: Inside a tool's output or a prompt, the quotation marks would be escaped.
_MARK = f'{{"text":"{THANKS}"}}'.encode()
_MAX_READ_BYTES = 4 << 20


def look(transcript: str, start: int) -> tuple[bool, int]:
    """Whether it has done so past byte `start`, and where to start the next time."""
    added, end = bounded.lines_added(transcript, start, _MAX_READ_BYTES)
    return _MARK in added, end
