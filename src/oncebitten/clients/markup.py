"""The XML-like tags that clients put around and after a tool's output. Light."""

from __future__ import annotations


def element(text: str, tag: str) -> str:
    """What lies between the first `<tag>` and the next `</tag>`."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def unwrap(text: str, tag: str) -> str:
    """The inside of `text` if all of it is one element, else `text`."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    if not (text.startswith(opening) and text.rstrip().endswith(closing)):
        return text
    return text.rstrip()[len(opening) : -len(closing)].strip("\n")


def drop_appended(text: str, tag: str) -> str:
    """Remove the elements at the end of `text`. One further up is the tool's own output."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    end = len(text)
    while (last := text.rfind(closing, max(end - len(closing) - 8, 0), end)) >= 0:
        start = text.rfind(opening, 0, last)
        if start < 0 or text[last + len(closing) : end].strip():
            break
        end = start
    return text if end == len(text) else text[:end].rstrip("\n")


def drop_leading(text: str) -> str:
    """Remove the context that a client or an editor put before a person's words.

    Their tags have a hyphen or an underscore in the name, which pasted HTML seldom has.
    """
    text = text.strip()
    position = 0
    while text.startswith("<", position):
        opening, closed, _ = text[position + 1 : position + 200].partition(">")
        tag = opening.partition(" ")[0]
        end = text.find(f"</{tag}>", position) if closed and ("-" in tag or "_" in tag) else -1
        if end < 0:
            break
        position = end + len(f"</{tag}>")
        while text[position : position + 1].isspace():
            position += 1
    return text[position:]
