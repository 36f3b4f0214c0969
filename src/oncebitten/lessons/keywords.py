"""The words by which a task and a lesson are matched. Light."""

from __future__ import annotations

#: A task is stated at its start. What follows in a long prompt is a plan, a log or a file.
_MAX_CHARS = 6000
_MAX_WORD_CHARS = 30
_SPACES = {code: " " for code in (*range(128), *range(0x2000, 0x2070)) if not chr(code).isalnum()}
#: Words of any sentence, any task or any error.
_LISTED = """
a about add added adding after again all already also an and any are as at be because been before
being but by can cannot cd change changes check code command could did directly do does doesn don
done drop each err error errors exist exit expected fail failed failing fails failure fatal file
files find first fix fixed fixes fixing folder following for found from get give go got had has
have head help here how i if in instead into invalid is isn it its just let like line make may me
missing more must my name named need needs new no none not now of off ok on one only or other our
out place please project put run running runs s see set shall should so some such sure t tail task
than that the their them then there these they this those to too try two unable unknown up update
us use used uses using want warning was we were what when where which while who why will with
without work would write yes you your
"""
#: They tell the language from the verb.
_GO_SIGNS = (" Go ", ".go ", "go.mod", "go.sum", "go build", "go mod ", "go test", "go vet")
_COMMON = frozenset(_LISTED.split())
#: A command may be made of common words alone, as `make check` is.
_RUNNERS = ("go", "just", "make", "task")
_TARGETS = ("all", "check", "fix", "get", "help", "run", "up", "update", "work")


def keywords(text: str) -> list[str]:
    """Its distinct words that say something, in lower case and without their endings."""
    text = text[:_MAX_CHARS]
    listed = text.lower().translate(_SPACES).split()
    words = dict.fromkeys(listed)
    pairs = zip(listed, listed[1:], strict=False)  # noqa: RUF007 - itertools is slow to import
    commands = [f"{one} {two}" for one, two in pairs if one in _RUNNERS and two in _TARGETS]
    if "go" in words and any(sign in f"{text} " for sign in _GO_SIGNS):
        words["golang"] = None
    found = (
        _stem(word)
        for word in words
        if 1 < len(word) <= _MAX_WORD_CHARS and word not in _COMMON and not word.isdigit()
    )
    return list(dict.fromkeys((*found, *commands)))


def _stem(word: str) -> str:
    """Enough to join deploy, deploys, deployed, deploying and deployment."""
    if len(bare := word.rstrip("0123456789")) >= 4:
        word = bare  # psycopg2, python3
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui":
        word = word[:-3] + "y" if word.endswith("ies") else word[:-1]
    for ending in ("ing", "ed", "ment", "ion", "er", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 4 and word[-1] == word[-2] else word
