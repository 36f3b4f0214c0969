"""The categories and causes that an error can have, whichever tool reports it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from oncebitten.core.diagnosis import Cause

    Paths = Literal["mask", "name", "module"]


class Meaning:
    """A category, with where the fault lies and a tag that is more exact than either."""

    def __init__(self, category: str, cause: Cause, tag: str, paths: Paths = "mask") -> None:
        self.category = category
        self.cause = cause
        self.tag = tag
        #: How much of a path tells one cause from another: nothing (any file fills a disk), its
        #: last name (which file is missing), or all of it unless it is on disk (which module).
        self.paths = paths


CONNECTION = Meaning("infra:network", "transient", "connection")
DNS = Meaning("infra:network", "transient", "dns")
TIMEOUT = Meaning("infra:network", "transient", "timeout")
SERVER = Meaning("infra:network", "transient", "server")
SERVICE = Meaning("infra:network", "setup", "service-down")
CERTIFICATE = Meaning("infra:network", "setup", "certificate")
MEMORY = Meaning("infra:resource", "setup", "memory")
DISK = Meaning("infra:resource", "setup", "disk")
LIMIT = Meaning("infra:resource", "setup", "limit")
DENIED = Meaning("infra:permission", "setup", "denied", "name")
SANDBOX = Meaning("infra:permission", "setup", "sandbox")
MISSING_COMMAND = Meaning("runtime:import", "setup", "missing-command", "name")
MISSING_MODULE = Meaning("runtime:import", "setup", "missing-module", "module")
MISSING_EXPORT = Meaning("runtime:import", "code", "missing-export", "module")
STALE_BUILD = Meaning("runtime:import", "setup", "stale-build", "module")
VERSION = Meaning("runtime:import", "setup", "version", "module")
TYPE = Meaning("runtime:type", "code", "type", "module")
MISSING_FILE = Meaning("runtime:state", "usage", "missing-file", "name")
MISSING_OUTPUT = Meaning("runtime:state", "setup", "missing-file", "name")
NO_PROJECT = Meaning("runtime:state", "usage", "missing-file")
MISSING_THING = Meaning("runtime:state", "usage", "not-found", "name")
MISSING_KEY = Meaning("runtime:state", "code", "missing-key")
MISSING_SETTING = Meaning("runtime:state", "setup", "missing-setting")
SCHEMA = Meaning("runtime:state", "setup", "schema")
EXISTS = Meaning("runtime:state", "setup", "exists", "name")
CONFLICT = Meaning("runtime:state", "setup", "conflict")
CHECKOUT = Meaning("runtime:state", "setup", "vcs")
STALE = Meaning("runtime:state", "usage", "out-of-date")
LOCK = Meaning("runtime:state", "transient", "lock")
PORT = Meaning("runtime:state", "setup", "port-in-use")
RACE = Meaning("runtime:state", "code", "race")
AUTH = Meaning("api:auth", "setup", "credentials")
INVALID = Meaning("api:validation", "usage", "request")
RATE_LIMIT = Meaning("api:ratelimit", "transient", "rate-limit")
BUDGET = Meaning("cost:burn", "unknown", "budget")
HOOK_LOOP = Meaning("loop:hook", "setup", "hook")
LOOP = Meaning("loop:infinite", "unknown", "loop")
RECURSION = Meaning("loop:infinite", "code", "recursion")
USAGE = Meaning("other", "usage", "usage")
NO_TASK = Meaning("other", "usage", "usage", "name")
QUOTING = Meaning("other", "usage", "syntax")
DATA = Meaning("other", "usage", "data")
SYNTAX = Meaning("other", "code", "syntax")
TEST = Meaning("other", "code", "test", "module")
FIXTURE = Meaning("other", "code", "fixture")
LINT = Meaning("other", "code", "lint")
FORMAT = Meaning("other", "setup", "format")
BUILD = Meaning("other", "code", "build", "module")
CRASH = Meaning("other", "code", "crash")
ENVIRONMENT = Meaning("other", "setup", "environment")
GUARD = Meaning("other", "setup", "guard")
VCS = Meaning("other", "usage", "vcs")
UNKNOWN = Meaning("other", "unknown", "unknown")

#: What a compiler can mean by an error at a place in the source.
IN_SOURCE = (
    MISSING_COMMAND,
    MISSING_MODULE,
    MISSING_EXPORT,
    MISSING_SETTING,
    MISSING_FILE,
    VERSION,
    TYPE,
    SYNTAX,
)
