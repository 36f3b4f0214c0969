"""Whether one command takes secrets, and which of its words are some."""

from __future__ import annotations

from oncebitten.core import programs
from oncebitten.redact import names
from oncebitten.redact.characters import LETTERS, split_outside
from oncebitten.redact.harmless import is_path
from oncebitten.redact.secret_programs import NOUNS, ROWS_BY_PROGRAM, VERBS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Stage

# How far into a command a program may stand, after `sudo`, `ssh host`, `docker exec` and the like.
_MAX_LEADING_WORDS = 32
# In an output, a longer line is a sentence.
_MAX_QUOTED_OPERANDS = 6
# Any other flag is taken to have no value. A mistake then removes a name, and leaks no secret.
_FLAGS_WITH_VALUES = frozenset(
    """
    -R -a -c -e -h -m -n -o -p -r -u -salt --account --address --app --auth --category --config
    --context --cwd --description --dir --driver --env --env-file --environment --file --filter
    --format --from-file --group --host --id --key --kubeconfig --label --labels --location
    --method --mount --name --namespace --org --output --owner --port --profile --project --region
    --registry --repo --repos --repository --role --rounds --salt --scope --scopes --server
    --service --site --stack --stage --tag --tags --target --team --title --ttl --type --url --user
    --username --vault --vault-id --vault-name --vault-password-file --visibility --workspace
    """.split()  # noqa: SIM905
)
_VALUE_FLAGS = (
    "--value --body --data --text --string --string-value --from-literal --literal --plaintext "
    "--payload --content --secret-value --secret-string"
)
_READING_VERBS = "list ls get show count scan detect search find grep delete remove rm test check"
# What follows one of these is a name, not a program that runs.
_NAMING_WORDS = "install uninstall upgrade which whereis man help"
_NOT_SUBCOMMANDS = "git cd make pytest go cargo jest vitest mkdir touch rm cp mv chmod for"
_READERS_OF_CODE = ("psql", "mysql", "sqlite3", "mongosh", "sh", "bash")
_SETTINGS = (
    "ttl policy policies type name names url uri path method role region mode format period "
    "namespaces db database ssl host port user username email version uses id env"
)
_JOINERS = str.maketrans("", "", "-_:.")
_FILE_ENDINGS = (".txt", ".json", ".env", ".yaml", ".yml", ".pem", ".key", ".crt", ".toml", ".p12")


class Use:
    """How a command takes secrets."""

    def __init__(self, kind: str, *, is_unsure: bool = False) -> None:
        self.kind = kind
        #: Whether only what looks like a password is to be removed from its input.
        self.is_unsure = is_unsure
        #: The place of a word, where its secret starts in it, and whether that is unsure.
        self.values: list[tuple[int, int, bool]] = []


def use_of(stage: Stage, *, is_command: bool) -> Use | None:
    """In text that is not known to be a command, the words may be those of a sentence."""
    words, launched = stage.words, programs.launched(stage)
    if _asks_sudo_to_read(words):
        prompt = _known_use(words) or Use("password")
        prompt.kind, prompt.is_unsure = prompt.kind or "password", False
        return prompt
    name = programs.base_name(launched[0]) if launched else ""
    if name != "base64" and programs.signs_errors(stage):
        return None
    use = _known_use(words)
    reads_code = any(word in _READERS_OF_CODE for word in launched[:1] + words[-1:])
    if not (use or name in _NOT_SUBCOMMANDS.split() or (reads_code and stage.heredoc)):
        use = _guessed_use(words, len(words) - len(launched), is_command=is_command)
    if _has_input_flag(words):
        use = use if use and use.kind else Use("password")
        use.is_unsure = False
    return use if use and use.kind else None


def secret_files(words: list[str]) -> list[str]:
    """The values of flags such as `--password-file`."""
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, _, value = word.partition("=")
        if flag.startswith("--") and flag.endswith("-file") and len(flag) < 64:
            found += [value or following] if names.classify(flag[:-5])[1] > names.WEAK else []
    return found


def is_file(word: str) -> bool:
    is_named = word.endswith(_FILE_ENDINGS) or word.startswith(("file://", "fileb://", ".env"))
    return is_named or is_path(word.removeprefix("@")) or word in ("-", "@-")


def is_setting(name: str) -> bool:
    """Whether a field of this name describes a secret, and holds none."""
    last = names.words_of(name)[-1:]
    return bool(last) and last[0] in _SETTINGS.split() and not names.classify(name)[0]


def _asks_sudo_to_read(words: list[str]) -> bool:
    at = next((at for at, word in enumerate(words) if word.endswith("sudo")), len(words)) + 1
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--stdin" or ("S" in words[at] and words[at][1] != "-"):
            return True
        at += 2 if words[at] in ("-u", "-p", "-g") else 1
    return False


def _has_input_flag(words: list[str]) -> bool:
    """As in `--password-stdin`, `--passphrase-fd 0`, `--token-file -` and `-passin stdin`."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("-") and len(word) < 64:
            flag, _, value = word.partition("=")
            is_input = (value or following) in ("-", "stdin", "/dev/stdin", "@-", "fd:0")
            if is_input or flag.endswith(("stdin", "-fd")) or flag.startswith("--stdin"):
                about = flag.replace("stdin", "").removesuffix("-fd").removesuffix("-file")
                if names.classify(about.replace("-from", "").replace("-on-", "-"))[0]:
                    return True
            if flag == "--with-token" or (flag == "--stdin" and "auth" in words[:4]):
                return True
    return False


def _known_use(words: list[str]) -> Use | None:
    for at, word in enumerate(words[:_MAX_LEADING_WORDS]):
        if word in _NAMING_WORDS.split():
            break
        if word.startswith("/etc/"):
            continue
        program = programs.base_name(word).partition("@")[0]
        for subcommands, kind, places in ROWS_BY_PROGRAM.get(program, ()):
            for subcommand in subcommands.split("|"):
                if (end := _subcommand_end(words, at + 1, subcommand)) is not None:
                    use = Use(kind, is_unsure="unsure" in places)
                    _add_values(use, words, at + 1, end, places.split())
                    return use
    return None


def _subcommand_end(words: list[str], at: int, subcommand: str) -> int | None:
    """Where the operands start, if the words from `at` give this subcommand."""
    if subcommand.startswith("*"):
        return at if any(subcommand[1:] in word for word in words[at:]) else None
    if subcommand.startswith("-"):
        is_given = any(_is_flag(word, subcommand) for word in words[at:])
        return at if is_given else None
    for wanted in subcommand.split():
        while at < len(words) and words[at].lower() != wanted:
            if not (words[at].startswith(("-", "$")) or words[at - 1].startswith("-")):
                return None
            at += 1
        if at == len(words):
            return None
        at += 1
    return at


def _is_flag(word: str, flag: str) -> bool:
    is_cluster = len(flag) == 2 and word[:1] == "-" and word[1:].isalpha() and len(word) < 7
    return word.lower() == flag or (is_cluster and flag[1] in word)


def _guessed_use(words: list[str], start: int, *, is_command: bool) -> Use | None:
    """A program that is in no table, by what its name or its subcommand says."""
    kind, verb, end = "", "", start
    for at in _operands(words, start, [])[: 8 if is_command else 5]:
        word = words[at].rpartition("/")[2] if at <= start + is_command else words[at]
        is_plain = word.islower() and not word.strip(LETTERS + "-_:.") and word[-1] != ":"
        if not (is_plain and word.translate(_JOINERS).isalnum()):
            if is_command:
                continue
            break
        if not is_command and at == start and not words[at].startswith(("/", ".")):
            continue  # a label or a sentence starts so far more often than a command
        pieces = split_outside(word, LETTERS)
        noun = next((noun for noun in NOUNS if _has_noun(word, noun)), "")
        if not verb and any(piece in _READING_VERBS.split() for piece in pieces):
            return None
        says = next((one for one in VERBS.split() if one in pieces or one + noun in pieces), "")
        if (noun and not kind) or (says and not verb):
            kind, verb, end = kind or NOUNS.get(noun, ""), verb or says, at + 1
        if kind and verb:
            break
    if not kind:
        return None
    # `tool tokens` may count them, and `tool secrets` look for them.
    use = Use(kind, is_unsure=not verb and kind == "token")
    if verb and (is_command or len(words) - end <= _MAX_QUOTED_OPERANDS):
        _add_values(use, words, start, end, ["fields", *_VALUE_FLAGS.split()])
        is_stored = verb in ("set", "put", "store", "save", "write", "add") or "password" in kind
        operands = [at for at in _operands(words, end, _VALUE_FLAGS.split()) if at >= end]
        for at in operands:
            if not (is_file(words[at]) or _pair_name(words[at]) or "://" in words[at]):
                is_value = is_stored and verb != "login" and at != operands[0]
                is_value = is_value and at == operands[-1] and not words[at - 1].startswith("--")
                use.values.append((at, 0, not is_value))
        if not is_command:
            use.values = [(at, offset, True) for at, offset, _ in use.values]
    return use


def _has_noun(word: str, noun: str) -> bool:
    """Not `tokenizer` or `secretary`."""
    _, found, rest = word.partition(noun)
    return bool(found) and not rest.removeprefix("s").removeprefix("manager")[:1].isalpha()


def _add_values(use: Use, words: list[str], start: int, end: int, places: list[str]) -> None:
    """`start` is the place after the program, and `end` the one after its subcommand."""
    found: list[tuple[int, int]] = []
    flags = [place for place in places if place.startswith("-")]
    takes_pairs = "pairs" in places or "fields" in places
    for at in range(start, len(words)):
        word, before = words[at], words[at - 1]
        flag, equals, _ = word.partition("=")
        if before in flags or (equals and flag in flags):
            offset = 0 if before in flags else len(flag) + 1
            is_pair = (before if before in flags else flag).endswith("literal")
            found.append((at, word.find("=", offset) + 1 or offset if is_pair else offset))
        elif word[:2] in flags and len(word) > 2:
            found.append((at, 2))
        elif f"after:{before}" in places:
            found.append((at, 0))
        elif ">" in places and word.startswith(">"):
            found.append((at, 1))
        elif takes_pairs and at >= end and (name := _pair_name(word)):
            is_described = before in _FLAGS_WITH_VALUES and before.startswith("--")
            if not (is_described or ("fields" in places and is_setting(name))):
                found.append((at, len(name) + 1))
    operands = _operands(words, end, flags)
    if takes_pairs:
        operands = [at for at in operands if not _pair_name(words[at])]
    for place in places:
        if place.isdigit():
            found += [(at, 0) for at in operands[int(place) - 1 :]]
        elif place == "last" and operands:
            found.append((operands[-1], 0))
    use.values += [
        (at, offset, use.is_unsure) for at, offset in found if not is_file(words[at][offset:])
    ]


def _pair_name(word: str) -> str:
    name, _, value = word.partition("=")
    is_name = name[:1].isalpha() and not name.strip(LETTERS + "0123456789_-.:/[] ")
    return name if is_name and value.strip("=") else ""


def _may_be_a_flag(word: str) -> bool:
    """A generated password may start with a dash."""
    is_mixed = len(word) > 9 and word.lower() != word and any(map(str.isdigit, word))
    return word.startswith("-") and ("=" in word or not is_mixed)


def _operands(words: list[str], start: int, flags: list[str]) -> list[int]:
    """The places of the words that are neither flags nor their values."""
    found: list[int] = []
    is_value = False
    for at in range(start, len(words)):
        if words[at] == "--" and start:
            return found + list(range(at + 1, len(words)))
        if not (is_value or _may_be_a_flag(words[at])):
            found.append(at)
        is_value = not is_value and (words[at] in _FLAGS_WITH_VALUES or words[at] in flags)
    return found
