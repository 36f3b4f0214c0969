"""Phrases that mean the same, for widening a search. The built-in ones never give a correction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import ahocorasick  # type: ignore[import-not-found]

from oncebitten.recall.terms import folded, stands_alone

#: One concept to a line.
_BUILT_IN = """\
force push, git push -f, git push --force, git push --force-with-lease
push rejected, non-fast-forward, failed to push some refs, updates were rejected
merge conflict, automatic merge failed, unmerged paths, needs merge
git checkout, git switch
no upstream, has no upstream branch, no tracking information
npm install, npm i, npm ci, yarn install, yarn add, pnpm install, pnpm add, bun install, bun add
pip install, pip3 install, uv add, poetry add, pipx install
apt install, apt-get install
dependency conflict, eresolve, resolutionimpossible, conflicting dependencies
docker compose, docker-compose
kubernetes, k8s, kubectl
postgres, postgresql, psql
python, python3
venv, virtualenv, virtual environment
typescript, tsc
rust, cargo, rustc
command not found, not recognized as, executable file not found, missing command
missing module, module not found, modulenotfounderror, no module named, cannot find module
file not found, missing file, no such file, enoent, filenotfounderror, file does not exist
already exists, eexist, fileexistserror, file exists
permission denied, eacces, eperm, permissionerror, operation not permitted, access denied
read-only, readonly, erofs
disk full, no space left, enospc, disk quota exceeded
out of memory, oom, oomkilled, enomem, memoryerror, outofmemoryerror, cannot allocate memory
timeout, timed out, etimedout, timeouterror, deadline exceeded
connection refused, econnrefused, connectionrefusederror
connection reset, econnreset, socket hang up
port in use, address already in use, eaddrinuse, port is already allocated
dns, enotfound, could not resolve host, name or service not known, getaddrinfo
tls, ssl, x509, certificate verify failed
unauthorized, authentication failed, bad credentials, not logged in
rate limit, rate limited, too many requests
syntax error, syntaxerror, parse error, unexpected token
unknown option, unknown flag, unrecognized option, unrecognized arguments, invalid option
segfault, segmentation fault, sigsegv
"""
_MAX_WORDS = 50
_MAX_ALTERNATIVES = 40


class Thesaurus:
    """A concept is a term with its synonyms, and is known by its number."""

    def __init__(self, terms: Iterable[tuple[str, tuple[str, ...]]] = ()) -> None:
        self._concepts = [[folded(phrase) for phrase in (term, *rest)] for term, rest in terms]
        self._concepts += [line.split(", ") for line in _BUILT_IN.splitlines()]
        numbers: dict[str, list[int]] = {}
        for number, phrases in enumerate(self._concepts):
            for phrase in phrases:
                numbers.setdefault(phrase, []).append(number)
        self._automaton = ahocorasick.Automaton()
        for phrase, concepts in numbers.items():
            self._automaton.add_word(phrase, (phrase, concepts))
        self._automaton.make_automaton()

    def mentions(self, text: str) -> Iterator[tuple[str, list[int]]]:
        """Each known phrase that the folded text holds as whole words, with its concepts."""
        for last, (phrase, concepts) in self._automaton.iter(text):
            if stands_alone(text, last + 1 - len(phrase), last + 1):
                yield phrase, concepts

    def expand(self, text: str) -> list[list[str]]:
        """For each word of a search: the word, then the phrases that may stand in for it.

        A synonym stands in for every word of its phrase, so widening never loses a plain match.
        """
        groups = {word: [word] for word in list(dict.fromkeys(folded(text).split()))[:_MAX_WORDS]}
        for phrase, concepts in self.mentions(folded(text)):
            synonyms = [synonym for number in concepts for synonym in self._concepts[number]]
            for word in groups.keys() & phrase.split():
                groups[word] += [synonym for synonym in synonyms if word not in synonym]
        return [list(dict.fromkeys(group))[:_MAX_ALTERNATIVES] for group in groups.values()]
