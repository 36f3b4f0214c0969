"""How the capture files differ from what was last indexed. Reads files, and never the database."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from oncebitten.errors import OncebittenError
from oncebitten.model.capture import Capture
from oncebitten.model.correction import MAX_CORRECTION_CHARS
from oncebitten.model.failure import Failure
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.capturing import captures
from oncebitten.pipeline.capturing.folders import Folder, Folders, project_of
from oncebitten.store.captures import capture_reader, terraphim
from oncebitten.store.documents import UnreadableError
from oncebitten.store.rows.capture_files import IndexedFile
from oncebitten.text.clean import clean


@dataclass(slots=True)
class ReadFile:
    """A capture file that is new or has changed. Redacted."""

    path: str
    stamp: str
    modified_at: float
    source: str
    project: Project
    capture: Capture
    failure: Failure
    is_trusted: bool = True


@dataclass(slots=True)
class Changes:
    read: list[ReadFile] = field(default_factory=list)
    gone: list[IndexedFile] = field(default_factory=list)
    #: For each failure whose file has gained or lost trust, whether it now has it.
    trust: dict[str, bool] = field(default_factory=dict)


def find_changes(
    roots: Sequence[str],
    indexed: Mapping[str, IndexedFile],
    with_advice: Mapping[str, tuple[str, bool]],
    skipped: list[Skipped],
) -> Changes:
    folders, changes = Folders(), Changes()
    by_folder: defaultdict[str, list[IndexedFile]] = defaultdict(list)
    for file in indexed.values():
        by_folder[file.path.rpartition(os.sep)[0]].append(file)
    for folder in folders.find(roots, skipped):
        try:
            stamps = capture_reader.scan(folder.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # perhaps only unmounted
        except OSError as error:
            skipped.append(Skipped(clean(folder.path), error.strerror or "can't be read"))
            continue
        changes.gone += [file for file in by_folder[folder.path] if file.path not in stamps]
        changed = [p for p in stamps if p not in indexed or indexed[p].stamp != stamps[p]]
        found = (_read(path, stamps[path], folder, folders, skipped) for path in sorted(changed))
        read = {file.path: file for file in found if file}
        advising = [path for path in with_advice if path in stamps and path not in read]
        advising += [p for p, f in read.items() if f.capture.correction or f.capture.suggestion]
        untrusted = folders.untrusted(folder, advising)
        for path in advising:
            is_trusted = path not in untrusted
            if path in read:
                read[path].is_trusted = is_trusted
            elif with_advice[path][1] != is_trusted:
                changes.trust[with_advice[path][0]] = is_trusted
        changes.read += read.values()
    return changes


def _read(
    path: str, stamp: str, folder: Folder, folders: Folders, skipped: list[Skipped]
) -> ReadFile | None:
    # Terraphim's configuration may have both tools write to one folder.
    if terraphim.is_theirs(path):
        return None
    try:
        if clean(path) != path:
            raise UnreadableError("its name is not plain text; rename it")
        capture = capture_reader.read(path)
        if capture is None:
            return None
        # What came with a repository has no say in another project.
        project = folder.project or project_of(capture)
        capture = captures.redacted(capture, folders.redactor(project.root))
        modified_at = capture_reader.modified_at(path)
    except (UnreadableError, OncebittenError) as error:
        skipped.append(Skipped(clean(path), str(error).partition("\n")[0]))
        return None
    if len(capture.correction) > MAX_CORRECTION_CHARS:
        reason = (
            f"its correction may not fit in a hint; cut it to {MAX_CORRECTION_CHARS} characters"
        )
        skipped.append(Skipped(path, reason))
    failure = captures.failure_of(capture)
    return ReadFile(path, stamp, modified_at, folder.source, project, capture, failure)
