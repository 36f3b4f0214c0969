"""Match a reported fix to a failure by its command, where the error is too vague. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.diagnosis import Problem

#: The starts of a reported remedy's `sign`: the one command that it is for; the service's port.
FOR_COMMAND = "reported for: "
FOR_PORT = "reported at port: "
#: Its `sign` where nothing shows what it is for.
UNPLACED = "reported without a command"

#: A fingerprint masks these too, though each says which service was wanted.
_SERVICE_PORTS = (
    "1433", "1521", "2181", "2375", "2379", "3306", "4222", "5432", "5672", "6379", "8200", "8500",
    "9042", "9092", "9200", "11211", "11434", "27017",
)  # fmt: skip
_GENERAL = (
    "a abort aborted access address after already an argument assert assertion at authentication "
    "authorization available bad bind broken busy by call cannot closed code command connect "
    "connection context core could credentials deadline denied device dial directory disk dumped "
    "eacces eaddrinuse econnrefused econnreset ehostunreach end enoent enomem enospc eof eperm "
    "epipe errno error establish etimedout exceeded exception exists failed failure fatal fault "
    "fetch file for forbidden found from gateway handshake hang has host http in input internal "
    "invalid is killed left limit listen many memory ms network no not of on only open operation "
    "os out peer permission permitted pipe port quota rate reached read refused remote request "
    "requests required reset resource response route s seconds segmentation server service socket "
    "space status such system tcp temporarily the timed timeout to too unable unauthorized "
    "unavailable unexpected unreachable up use was with write"
)
COMMON_WORDS = frozenset(_GENERAL.split())
_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'`()[]{},.:;=-/", " "))


def is_general(problem: Problem) -> bool:
    """Whether unrelated programs print it for unrelated causes, as with "Connection refused"."""
    if problem.weak:
        return True
    if problem.subjects or "." in problem.error_class:
        return False
    words = problem.template.lower().translate(_PUNCTUATION).split()
    return all(word in COMMON_WORDS or word[0] == "<" or word[0].isdigit() for word in words)


def port_sign(problem: Problem) -> str:
    """Empty unless the error gives the usual port of a service."""
    if "<PORT>" not in problem.template:
        return ""
    words = problem.headline.translate(_PUNCTUATION).split()
    return next((FOR_PORT + word for word in words if word in _SERVICE_PORTS), "")
