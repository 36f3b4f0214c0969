"""How much a word of a lesson says about the tasks that it applies to."""

from __future__ import annotations

from collections.abc import Iterable

from oncebitten.recall.keywords import keywords

#: A lesson applies once the words that it shares with a task weigh this much.
TELLING = 1.0
#: Of a word that goes with a lesson without being about it.
RELATED = 0.5

#: Everyday words, any one of which a task and a lesson may share by chance.
_EVERYDAY = frozenset(
    keywords("""
able above accept access across act action active actual allow almost along alternative always
amount another answer anything app appear apply area argument around ask assume available avoid
back bad base basic batch become begin behind below best better between big bit block body book
both bottom break bring broken bug busy button call came care case cause certain character choose
clean clear close come common complete condition consider contain content context continue control
copy core correct count cover create current custom cut data date day deep default define delete
depend describe detail determine device different direct disable doc document down during early
easy edit either else empty enable end enough ensure enter entire entry even event ever every
everything exact example except explain extra fact far fast feature few field figure fill final
fine finish fit fixture flag follow force form free fresh front full function further general
generate good great group guide half hand handle happen hard here high hold home idea image
implement important improve include increase index info information initial input inside issue item
job keep key kind know large last late later latest lead least leave left less level limit link
list little live load local long look lot low main manual many mark match mean message method might
mode model modify most move much never next normal note nothing number object often old once open
operation option order original output over own page part pass past path people per person pick
plan point possible present prevent previous print probably problem process profile proper property
provide public pull question quick rather reach read ready real reason receive recent reduce refer
remain remove rename repeat replace report request require resolve resource response rest result
retry return review right root rule safe same save say search second section seem select send
separate service setting several share short show side simple since single size skip slim slow
small something soon source space special specific stage stand start state status stay step still
stop store string style subject suggest summary support switch system table take target tell text
thing think through time tool top total track true turn type under unexpected until upon user usual
valid value version very view wait way well whole wide within word wrong yet
""")
)
#: A lesson that has any word on the left is about those on the right, which a task may use instead.
_TOPICS = {
    "cargo rustc rustup clippy": "rust crate",
    "golang gofmt golangci": "golang",
    "kubectl helm kustomize": "kubernetes k8s cluster",
    "docker podman": "docker dockerfile container",
    "psql psycopg pg postgres postgresql": "postgres postgresql database db",
    "mysql mariadb sqlite mongo mongodb": "database db",
    "alembic flyway prisma": "migration database db",
    "terraform tofu pulumi": "terraform infrastructure",
    "tsc": "typescript typecheck",
    "pytest jest vitest mocha rspec phpunit": "test",
    "eslint ruff biome flake8 rubocop golangci clippy": "lint",
    "gradle gradlew mvn": "java",
    "gh": "github",
    "auth authentication unauthorized oauth credentials": "auth authentication login",
}
_BY_WORD = [(set(keywords(words)), keywords(topics)) for words, topics in _TOPICS.items()]


def weighed(own: Iterable[str], related: Iterable[str]) -> dict[str, float]:
    """`own` are the keywords of its command, error and advice."""
    weights = dict.fromkeys(related, RELATED)
    weights |= {word: RELATED if word in _EVERYDAY else TELLING for word in own}
    topics = [topic for words, some in _BY_WORD if not words.isdisjoint(weights) for topic in some]
    return weights | dict.fromkeys(topics, TELLING)
