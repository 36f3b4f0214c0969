"""Tell what a message means from the phrases that tools have in common."""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.regex import regex
from oncebitten.core.sieve import sieve
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.normalise import is_path

# Root causes come before their symptoms: the first row that matches gives the primary category.
# Phrases are in lower case and parted by "|". A "*" stands for any text, and a space at either
# end for the edge of a word.
_PHRASES = (
    (m.BUDGET, "budget exceeded|exceeded*budget|max_budget|cost limit|spend limit|spending limit|"
        "session exceeded $|agent exceeded $|cost exceeded|burn rate"),
    (m.HOOK_LOOP, "hook re-trigger|hook retrigger|chain depth|hook loop|hook_origin_depth|"
        "hook depth|recursive hook"),
    (m.LOOP, "max_turns|max turns|maximum turns|maximum number of turns|turn limit|infinite loop|"
        "loop detected|same tool called|max iterations|maximum iterations"),
    (m.RATE_LIMIT, "rate limit|ratelimit|rate_limit|rate-limit|too many requests|toomanyrequests|"
        "throttlingexception|rate exceeded|resource_exhausted|insufficient_quota|usage limit|"
        "exceeded your current quota"),
    (m.DISK, "no space left| enospc |disk quota|disk full|disk is full|not enough space|"
        "file too large|file size limit|insufficient disk"),
    (m.RATE_LIMIT, "quota exceeded|quotaexceeded"),
    (m.MEMORY, "out of memory|outofmemory|memoryerror|cannot allocate|unable to allocate|"
        " enomem |oomkilled| oom |bad_alloc|memory exhausted|allowed memory size|"
        "memory allocation|insufficient memory|memory limit|allocation failed|failed to allocate"),
    (m.LIMIT, "too many open files| emfile |too many connections|too many clients|cpu throttl|"
        "cpu time limit|insufficient cpu|argument list too long|can't start new thread|"
        "resource temporarily unavailable|exceeded quota"),
    (m.CERTIFICATE, "certificate verif|certificate_verify|self-signed cert|self signed cert|"
        "x509:|ssl certificate|certificate has expired|local issuer|pkix path|unknownissuer|"
        "verify the first certificate|tls handshake|sslerror|wrong version number|ssl routines"),
    (m.DENIED, " rbac |is forbidden: user|not authorized to perform|accessdenied|"
        "resource not accessible|insufficient privilege|insufficient permission|must be owner"),
    (m.AUTH, "(publickey|authentication fail|authentication required|authenticationerror|"
        "authentication_error|failed to authenticate|unauthorized|unauthenticated|"
        "not authenticated|bad credentials|invalid credentials|invalid api key|invalid x-api-key|"
        "invalid_api_key|incorrect api key|api key*not valid|invalid_token|invalid token |"
        "token expired|token has expired|token is expired|expiredtoken|expired token|jwt expired|"
        "not logged in|auth login|please log in|please login|must be logged in|login required|"
        "locate credentials|no credentials|could not read username|missing password|"
        "incorrect password|invalid password|wrongpass| noauth |eneedauth|access denied for user|"
        "active account|no password supplied|invalid_grant|host key verification|login failed|"
        "invalid username|authorization failed|authorization required"),
    (m.SANDBOX, "operation not permitted| eperm |read-only file system| erofs |by sandbox|"
        "sandbox denied|readonly database|read-only transaction"),
    (m.DENIED, "permission denied| eacces |permissionerror|access denied|access is denied|"
        "forbidden|are you root|must be root|must be run as root|permission to*denied|"
        "not have permission|dubious ownership|password is required|protected branch|--allow-|"
        "superuser privilege|access to*denied|permissiondenied"),
    (m.PORT, "already in use|eaddrinuse|port is already allocated|port*is in use|port*in use?"),
    (m.DNS, "could not resolve host|name or service not known|name resolution| enotfound |"
        "eai_again|no such host|getaddrinfo|nodename nor servname|unknownhost|unknown host|"
        "could not translate host|unable to resolve host|dns error|nxdomain|dns resolution|"
        "no address associated|temporary failure resolving"),
    (m.CONNECTION, "refused connection|"
        "connection refused|econnrefused|connection reset|econnreset|couldn't connect|"
        "could not connect|failed to connect|unable to connect|cannot connect|can't connect|"
        "network is unreachable|no route to host|socket hang up|connection closed|"
        "connection aborted|empty reply from server|error connecting|connectionerror|"
        "connection to*refused|fetch failed|network error|remote end hung up|connectionrefused|"
        "remote end closed|can't reach|closed the connection|ehostunreach|enetunreach|net::err_"),
    (m.LOCK, "is locked|.lock': file exists|.lock*file exists|could not get lock|acquire*lock|"
        "acquiring*lock|obtain lock|lock timeout|lock wait|resource busy| ebusy |text file busy|"
        "deadlock detected|another process|already running|sqlite_busy|lock held|lock file*exists"),
    (m.TIMEOUT, "timed out|etimedout|timeouterror|deadline exceeded|i/o timeout|timeout exceeded|"
        "readtimeout|connecttimeout|timeoutexpired|timeout expired|timeoutexception|"
        "connection timeout|request timeout|statement timeout|gateway timeout|timeout after|"
        "timeout of*exceeded|timeout waiting|timeout while|: timeout  "),
    (m.SERVER, "service unavailable|bad gateway|internal server error|overloaded"),
    (m.RECURSION, "recursionerror|maximum recursion|maximum call stack|stack overflow|"
        "stackoverflow|stack level too deep|overflowed its stack"),
    (m.MISSING_COMMAND, "command not found|executable file not found|executable not found|"
        "not found in $path|not found in path|not found on path|spawn*enoent|posix_spawn|"
        "failed to spawn|is not installed|bad interpreter|executable doesn't exist|"
        "executable to run|locate executable|no such tool|linker*not found|"
        "invalid command name"),
    (m.MISSING_THING, "could not resolve to "),
    (m.MISSING_EXPORT, "cannot import name|no exported member|provide an export|export named|"
        "no matching export|is not exported|import cycle|circular import"),
    (m.MISSING_MODULE, "no module named|modulenotfound|module_not_found|cannot find module|"
        "unable to import|could not import|failed to import|"
        "cannot find package|module not found|can't locate*@inc|cannot load such file|"
        "no matching distribution|satisfies the requirement|no required module|is not in std|"
        "is not in goroot|missing go.sum|classnotfound|noclassdeffound|unresolved import|"
        "package*does not exist|unable to locate package|no matching package|can't find crate|"
        "undeclared crate|unlinked crate|shared object file|library not loaded|cannot find -l|"
        "package subpath|failed to resolve import|failed to resolve entry|could not resolve |"
        "can't resolve |library stub|could not find gem|could not find artifact|"
        "no matching version|not in this registry|importerror|loaderror|type definition file|"
        "namespace name*could not be found|could not find or load main|no package*found|"
        ".h: no such file|.hpp: no such file|.h' file not found|failed opening required|"
        "class*not found|no package called|unable to find package|could not be resolved|"
        "could not find a declaration file|not found in the package registry|failed to load url|"
        "not import |"
        "unknown module|unknown package|missing dependenc|unmet dependenc|not in the*registry"),
    (m.VERSION, "eresolve|resolutionimpossible|conflicting dependencies|unsupported engine|"
        "requires a different python|requires go |requires python|ebadengine|no solution found|"
        "version solving failed|unsupportedclassversion|glibc_|node_module_version|"
        "err_require_esm|import statement outside a module|"
        "or higher is required|or newer is required|or later is required|requires*or newer|"
        "requires*or later|unsupported*version|incompatible*version|version mismatch"),
    (m.ENVIRONMENT, "externally-managed|not a tty|not a terminal|/dev/tty|inappropriate ioctl|"
        "cannot open display|exec format error|tell me who you are|identity unknown|"
        "failed to sign|not trusted|raw mode is not supported"),
    (m.CHECKOUT, "not a git repository|would be overwritten|unstaged changes|uncommitted changes|"
        "non-fast-forward|fetch first|no upstream|divergent branches|unmerged|nothing to commit|"
        "no tracking information|already checked out|used by worktree|not fully merged|"
        "not currently on a branch|possible to fast-forward|no changes added|unrelated histories|"
        "modified or untracked|nothing added to commit|does not have any commits|"
        "no commits between"),
    (m.CONFLICT, "merge conflict|conflict (|duplicate key|unique constraint|duplicate entry|"
        "constraint failed|violates*constraint|integrityerror|does not apply|hunk*failed|"
        "not mergeable|out of date|out of sync|lockfile*frozen|frozen-lockfile|"
        "needs to be updated|updates to*needed|inconsistent vendoring|checksum mismatch|"
        "directory not empty|enotempty"),
    (m.RACE, "data race|race condition|concurrent map|concurrentmodification|deadlock|stale data|"
        "changed size during iteration"),
    (m.SCHEMA, "no such table|no such column|relation*does not exist|column*does not exist|"
        "database*does not exist|role*does not exist|table*doesn't exist|unknown column|"
        "unknown database|has no column|pending migration|unapplied migration|"
        "database is not up to date|migrations are pending"),
    (m.MISSING_SETTING, "unbound variable|parameter not set|environment variable|is not set|"
        "no value for required|must be set|env var|not configured|parameter null|notpresent"),
    (m.INVALID, "validationerror|validation error|validation failed|zoderror|zod error|"
        "bad request|"
        "unprocessable|invalid_request|schema mismatch|missing required field|required property|"
        "field required|validationexception|invalid_type|error validating|doesn't exist on type|"
        "invalid request|invalid payload|schema validation|invalid params"),
    (m.NO_TASK, "missing script|no rule to make target|script not found|no task |task*not found|"
        "does not contain recipe|no test files|how to build task|unknown target|"
        "no tests found|no tests ran|no targets specified"),
    (m.USAGE, "unknown flag|unknown option|unknown shorthand|unknown switch|unknown argument|"
        "unknown command|unknown subcommand|unrecognized |unrecognised |invalid option|"
        "illegal option|bad option|no such option|no such command|unexpected argument|"
        "invalid choice|provided but not defined|arguments are required|requires an argument|"
        "missing operand|missing argument|unknown json field|unknown predicate|"
        "is not a git command|arg(s)|invalid flag|required flag|mutually exclusive|"
        "cannot be used with|usage:|missing option|unknown primary|needs an argument|"
        "invalid value for|expected one argument|required arguments were not|extra operand|"
        "ambiguous option|command*does not exist|option*does not exist|invalid command"),
    (m.TYPE, "typeerror|attributeerror|is not a function|cannot read propert|nullpointer|"
        "nil pointer|null pointer|nullreference|classcast|invalidcast|nomethoderror|"
        "undefined method|not assignable|incompatible type|mismatched types|has no attribute|"
        "cannot use*as |does not exist on type|is not iterable|not callable|cannot convert|"
        "invalid conversion|interface conversion|has no field or method|does not implement|"
        "arguments in call|assignment mismatch|no method named|trait bound|nameerror|"
        "referenceerror|undefined: |cannot find symbol|cannot find name|undeclared|"
        "not declared in|in this scope|no member named|incompatible*type|unknown field|"
        "return values|on a `none` value|is not defined|nil map|no matching function|"
        "call to undefined|too few arguments|too many arguments to|implicitly convert|"
        "unresolved reference|in the current context|cannot index|wrongtype|undefined value|"
        "cannot be added|cannot iterate over|nil value|null value|type mismatch|type error|"
        "wrong type|"
        "unknown variable|not in scope|global symbol|moved value|"
        "cannot borrow|live long enough|wrong number of arguments|non-numeric|unsupported operand"),
    (m.MISSING_KEY, "keyerror|indexerror|out of range|out of bounds|outofbounds|key not found|"
        "missing key|missing expected key|nosuchelement|keynotfound|illegalstate"),
    (m.DATA, "jsondecodeerror|in json at|not valid json|end of json|invalid json|json parse|"
        "not in gzip format|unicodedecodeerror|invalid numeric literal|invalid character*looking|"
        "format not recognized|not a*archive|not a zip|no valid*data"),
    (m.SYNTAX, "syntaxerror|syntax error|indentationerror|taberror|parse error|unexpected token|"
        "unterminated|missing separator|unexpected eof|unexpected end of|expected*before|"
        "parsing error|scannererror|parsererror|yamlexception|tomldecodeerror|invalid syntax"),
    (m.MISSING_FILE, "no such file| enoent |filenotfound|nosuchfile|file not found|not a directory|"
        "is a directory| eisdir | enotdir |cannot find the path|cannot find the file|"
        "cannot find path|can't open file|file does not exist|directory not found|"
        "path does not exist|unable to open database file"),
    (m.NO_PROJECT, "directory*not contain|not appear to contain|neither*contain|"
        "no configuration file|there is no*in this directory"),
    (m.EXISTS, "already exists|file exists| eexist |alreadyexists"),
    (m.MISSING_THING, "not found|notfound|does not exist|doesn't exist|no such |"
        "did not match any|unknown revision|bad revision|invalid reference|not a valid object|"
        "couldn't find|could not find|cannot find|can't find|unable to find|does not match any|"
        "bad object|is missing|not appear to be a git|not something we can merge|no*found|"
        "no*exists|"
        "unable to access|could not open|cannot open|can't open|unable to open|failed to open"),
    (m.TEST, "assertionerror|assertion failed|assertionfailed"),
    (m.CRASH, "segmentation fault|core dumped|sigsegv|bus error|division by zero|divide by zero"),
)  # fmt: skip
_STATUSES = {
    "400": m.INVALID,
    "401": m.AUTH,
    "403": m.DENIED,
    "404": m.MISSING_THING,
    "405": m.INVALID,
    "407": m.AUTH,
    "408": m.TIMEOUT,
    "409": m.CONFLICT,
    "413": m.INVALID,
    "415": m.INVALID,
    "422": m.INVALID,
    "429": m.RATE_LIMIT,
    "500": m.SERVER,
    "502": m.SERVER,
    "503": m.SERVER,
    "504": m.TIMEOUT,
    "529": m.SERVER,
}
_STATUS = regex(
    r"(?:http(?:/[\d.]{1,3})?|status|code|error|returned|response|responded with|got|received)"
    r"[\"':= (]{0,4}e?([45]\d\d)(?![\w.]\d|\w)"
    r"|(?<![\w.:/-])([45]\d\d)[ :(-]{1,3}(?:client|server|bad|unauth|forbid|not |conflict|unproc"
    r"|too many|internal|service|gateway|method|\{)"
    r"|\(([45]\d\d)\)"
)
# A status outranks any wording but these, which say why the server answered as it did.
_BEHIND_A_STATUS = (m.BUDGET, m.RATE_LIMIT, m.MISSING_MODULE)
_QUOTES = "'\"`‘’"
_EDGES = str.maketrans(":,.'\"()[]", " " * 9)
_rows_for = sieve(_PHRASES, lambda row: (one.partition("*")[0] for one in row[1].split("|")))
#: What the shell's own statuses mean, for a failure that says nothing else.
EXIT_CODES = {124: m.TIMEOUT, 126: m.DENIED, 127: m.MISSING_COMMAND, 137: m.MEMORY, 139: m.CRASH}
_GENERATED = (
    "dist/",
    "build/",
    "node_modules",
    "target/",
    "/venv/",
    ".venv/",
    "generated/",
    ".next/",
    ".env",
)
_MISUSE = ("unknown ", "invalid ", "unsupported ", "illegal ", "missing ")
_UNSET_VARIABLE = regex(
    r"(?:[Mm]issing(?: required)?|[Pp]lease set|[Nn]o):? \W?[A-Z]{2,30}_[A-Z_\d]{2,60}\b"
    r"|\b[A-Z]{2,30}_[A-Z_\d]{2,60}\W? (?:is )?(?:required|missing|not defined|undefined|empty)"
)
_UNBUILT = {m.MISSING_FILE: m.MISSING_OUTPUT, m.MISSING_EXPORT: m.STALE_BUILD}

#: The thing is named before these, as in "module x not found".
_AFTER_THE_NOUN = (
    " not found ", "n't found ", " not be found ", " not exist ", "n't exist ", " not defined ",
    " not installed ", " is unavailable ", " is missing ",
)  # fmt: skip
_BEFORE_THE_NOUN = (
    " no such ", " not find ", "n't find ", " cannot find ", " to find ", " not locate ",
    " to locate ", "n't locate ", " there is no ", " no code for ",
)  # fmt: skip
#: These say that something is absent only with a noun that is known.
_ADJECTIVES = (" undefined ", " unbound ", " unresolved ")
_SORTS = (
    (m.MISSING_COMMAND, "program executable binary command interpreter compiler install"),
    (m.MISSING_MODULE, "module package library plugin import dependency gem crate stylesheet"),
    (m.TYPE, "variable function symbol method identifier attribute member macro"),
    (m.NO_TASK, "task target recipe goal verb subcommand option flag"),
    (m.MISSING_FILE, "file directory folder path"),
)  # fmt: skip
_NOUNS = {noun: meaning for meaning, nouns in _SORTS for noun in nouns.split()}
_PUNCTUATION_TO_SPACES = str.maketrans(':,.;"`()[]_', " " * 11)
#: How many words from the verb its noun may stand.
_REACH = 6


def settle(meaning: m.Meaning, message: str) -> m.Meaning:
    """Refine a meaning: what is missing from a build's output wants a build, not another name."""
    if any(folder in message for folder in _GENERATED):
        meaning = _UNBUILT.get(meaning, meaning)
    if meaning is m.UNKNOWN and "_" in message and _UNSET_VARIABLE.search(message):
        return m.MISSING_SETTING
    if meaning is m.UNKNOWN and message.lower().startswith(_MISUSE):
        return m.USAGE
    return meaning


@cached
def meanings(message: str) -> tuple[m.Meaning, ...]:
    """All that a message may mean, the root cause first."""
    text = f" {message.lower()} "
    # A missing rate_limit.py is no rate limit, so names count only where the prose says nothing.
    prose = " ".join(map(_unnamed, text.split(" ")))
    return tuple(_meanings(prose) or (_meanings(text) if prose != text else ()))


def _unnamed(word: str) -> str:
    """A word, or if it is a quoted name or a path no more than its extension."""
    core = word.strip(",.:;()")
    is_quoted = len(core) > 2 and core[0] in _QUOTES and core[-1] in _QUOTES and ":" not in core
    if not is_quoted and not (len(core) > len("/dev/tty") and is_path(core.strip(_QUOTES))):
        return word
    return word[word.rfind(".") :] if "." in core else "_"


def _meanings(text: str) -> list[m.Meaning]:
    # Twice over, so that a phrase finds the edge of a word at a colon, a quote or a bracket.
    spaced = text.translate(_EDGES)
    rows = _rows_for(f"{text}\n{spaced}")
    found = [meaning for meaning, phrases in rows if _mentions(text, spaced, phrases)]
    if found[:1] in ([], [m.MISSING_THING]) and (absent := what_is_absent(text)):
        found[:1] = [absent]
    if status := _status(text):
        found.insert(sum(meaning in _BEHIND_A_STATUS for meaning in found[:1]), status)
    return list(dict.fromkeys(found))


def _mentions(text: str, spaced: str, phrases: str) -> bool:
    for phrase in phrases.split("|"):
        if "*" in phrase:
            first, _, last = phrase.partition("*")
            start = spaced.find(f" {first} ") if first.isalpha() else text.find(first)
            if start >= 0 and last in text[start + len(first) : start + 160]:
                return True
        elif phrase in (spaced if phrase[0] == " " else text):
            return True
    return False


def _status(text: str) -> m.Meaning | None:
    if any(status in text for status in _STATUSES) and (match := _STATUS.search(text)):
        return _STATUSES.get(match[match.lastindex or 0])
    return None


# Read "X not found" in any of its wordings, by what sort of thing X is.


def what_is_absent(text: str) -> m.Meaning | None:
    """`text` is in lower case. None unless it says that something is not there."""
    spaced = f" {text.translate(_PUNCTUATION_TO_SPACES)} "
    vaguely = None
    for verb in _AFTER_THE_NOUN + _BEFORE_THE_NOUN + _ADJECTIVES:
        before, found, after = spaced.partition(verb)
        if found:
            ahead, behind = after.split()[:_REACH], before.split()[: -_REACH - 1 : -1]
            for word in [*behind, *ahead] if verb in _AFTER_THE_NOUN else ahead:
                if word in _NOUNS:
                    return _NOUNS[word]
            if not vaguely and verb not in _ADJECTIVES:
                vaguely = m.TYPE if "defined" in verb else m.MISSING_THING
    return vaguely
