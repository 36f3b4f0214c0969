"""Merge the config files and terms into settings, as far as each is trusted.

The hook runs this when a file has changed, so it uses only the standard library.
"""

from __future__ import annotations

import fnmatch
import os
from typing import Any

from oncebitten.config import cache
from oncebitten.config.document import read_config
from oncebitten.config.inputs import Inputs
from oncebitten.config.lesson_files import LessonFile, read_folder
from oncebitten.config.places import LESSONS_PATH, Places, is_inside, is_present
from oncebitten.config.schema import GLOBAL_ONLY, KEYS
from oncebitten.config.term_files import BadTerm, read_term
from oncebitten.config.trust import read_lesson_record, untrusted
from oncebitten.core.precompile import program_of
from oncebitten.core.settings import Settings
from oncebitten.core.text import shorten
from oncebitten.redact import Redactor

_PROJECT_DIR = "learnings.project_dir"
_APPROVED_ONLY = "sharing.approved_only"
#: A repository's `kg` may be a link to the top of the disk.
_MAX_TERM_FOLDERS = 200
_UNTIL_TRUSTED = "until you run `oncebitten trust`"


def compile_and_cache(places: Places) -> Settings:
    inputs = Inputs()
    settings = _Compiler(places, inputs).settings()
    if settings.enabled and inputs.is_lasting:
        patterns = filter(None, (settings.ignore_pattern, *settings.custom_patterns))
        programs = {pattern: found for pattern in patterns if (found := program_of(pattern))}
        cache.write(places, settings, inputs.stamps, inputs.real_paths, programs)
    return settings


def project_files(places: Places, inputs: Inputs) -> dict[str, list[str]]:
    """The project's config, terms and captures, as they would be found if all were trusted."""
    compiler = _Compiler(places, inputs)
    compiler.merge(compiler.project_values)
    folder = compiler.project_dir()
    is_usable = folder and is_inside(folder, places.root) and not compiler.escapes(folder)
    return {
        "config": [places.project_config] if is_present(places.project_config) else [],
        "term": compiler.project_terms,
        "capture": inputs.markdown_files(folder, max_folders=1) if is_usable else [],
    }


class _Compiler:
    def __init__(self, places: Places, inputs: Inputs) -> None:
        self.places, self.inputs = places, inputs
        self.warnings: list[str] = []
        self.values: dict[str, Any] = {k.field: k.default for k in KEYS.values() if k.field}
        self.options: dict[str, Any] = {}
        self.merge(read_config(places.global_config, inputs))
        self.project_values = read_config(places.project_config, inputs) if places.root else {}
        for name in GLOBAL_ONLY:
            if self.project_values.pop(name, False):
                self.warnings.append(
                    f"{places.project_config} sets {name}, which is ignored there. "
                    f"It counts only in {places.global_config}."
                )
        if self.values["approved_only"] and self.project_values.pop(_APPROVED_ONLY, 1) is False:
            self.warnings.append(
                f"{places.project_config} turns off {_APPROVED_ONLY}, which is ignored: "
                f"{places.global_config} turns it on."
            )
        self.project_terms = self._term_files(places.project_terms) if places.root else []

    def settings(self) -> Settings:
        foreign = self._untrusted(
            [self.places.project_config] * bool(self.project_values) + self.project_terms
        )
        is_foreign = self.places.project_config in foreign
        self.merge(self._harmless_values() if is_foreign else self.project_values)
        values = dict(self.values)
        if not values.pop("uses_custom_patterns"):
            values["custom_patterns"] = ()
            self.warnings.append(
                "learnings.redaction.enabled is false, so custom_patterns are not applied. "
                "Built-in redaction can't be turned off."
            )
        values["ignore_pattern"] = "|".join(map(fnmatch.translate, values.pop("ignore_globs")))
        values["global_dir"] = os.path.normpath(
            os.path.join(self.places.home, values["global_dir"])
        )
        values["project_dir"] = self._safe_project_dir(values["global_dir"])
        redactor = Redactor(
            values["custom_patterns"], values["keep_env"], values["keep_harmless_values"]
        )
        terms = self._terms(foreign, redactor.for_advice(by_person=True))
        values |= self._shared(values.pop("trusts_lessons"), redactor.for_advice(by_person=True))
        warnings = tuple(shorten(redactor.text(warning), 600) for warning in self.warnings)
        return Settings(**values, terms=terms, warnings=warnings, options=self.options)

    def merge(self, given: dict[str, Any]) -> None:
        for name, value in given.items():
            key = KEYS[name]
            if not key.field:
                self.options[name] = value
                continue
            earlier = self.values[key.field]
            self.values[key.field] = tuple(dict.fromkeys(earlier + value)) if key.adds_up else value

    def project_dir(self) -> str:
        named = self.places.root and self.values["project_dir"]
        return named and self._from_root(named)

    def escapes(self, folder: str) -> bool:
        """Whether it leads out of the project, into git's own files, or into home."""
        root, real = self.places.root, self.inputs.resolve(folder)
        home = os.path.realpath(self.places.home)
        return (
            not is_inside(real, root)
            or ".git" in real[len(root) :].casefold().split("/")
            or (is_inside(real, home) and is_inside(home, root))
        )

    def _from_root(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.places.root, path))

    def _untrusted(self, paths: list[str]) -> set[str]:
        return untrusted(self.places.root, self.places.home, paths, self.inputs)

    def _harmless_values(self) -> dict[str, Any]:
        kept, set_aside = {}, []
        for name, value in self.project_values.items():
            key = KEYS[name]
            leads_out = name == _PROJECT_DIR and self.escapes(self._from_root(value))
            if key.is_harmless(value) and not leads_out:
                kept[name] = value
            elif value != self.values.get(key.field, self.options.get(name)) and not key.adds_up:
                set_aside.append(name)
        if set_aside:
            self.warnings.append(
                f"{self.places.project_config} may have come with the repository. "
                f"Set aside {_UNTIL_TRUSTED}: {', '.join(set_aside)}."
            )
        return kept

    def _safe_project_dir(self, global_dir: str) -> str:
        """The captures folder, or empty if it is the global one or an untrusted link leads outside.

        The link is checked whoever named the folder, since it may have come with the repository.
        """
        folder = self.project_dir()
        if not folder or self.inputs.resolve(folder) == os.path.realpath(global_dir):
            return ""
        is_linked = is_inside(folder, self.places.root) and self.inputs.resolve(folder) != folder
        if is_linked and self.escapes(folder) and self._untrusted([folder]):
            self.warnings.append(
                f"{folder} is behind a link that leads out of the project's files, so captures go "
                "to the global folder. Remove the link, or name its target as project_dir."
            )
            return ""
        return folder

    def _shared(self, trusts_all: bool, redactor: Redactor) -> dict[str, Any]:
        """The fields of the settings that come from the repository's lessons and rules."""
        places = self.places
        files, warnings = read_folder(places.lessons, self.inputs, redactor.text)
        self.warnings += warnings
        waiting = set() if trusts_all or places.trusts_lessons else self._waiting(files)
        if waiting:
            self.warnings.append(
                f"{places.lessons} has new or changed files. "
                f"Set aside {_UNTIL_TRUSTED}: {len(waiting)} of {len(files)}."
            )
        served = [one for one in files if one.path not in waiting]
        rules: dict[str, Any] = {}
        for rule in (one.entry for one in served if one.is_rule):
            if (first := rules.setdefault(rule["pattern"], rule))["say"] != rule["say"]:
                self.warnings.append(
                    f"{rule['path']} is skipped: {first['path']} has a rule with the same "
                    "pattern. Delete one of them."
                )
        lessons = tuple(one.entry for one in served if not one.is_rule)
        return {"rules": tuple(rules.values()), "lessons": lessons, "waiting": len(waiting)}

    def _waiting(self, files: list[LessonFile]) -> set[str]:
        root, home = self.places.lessons_root, self.places.home
        trusted = set(read_lesson_record(root, home, self.inputs).trusted if files else ())
        paths = [one.path for one in files if one.checksum not in trusted]
        # After `init`, an untracked file is the user's own. But an agent may have written it.
        is_main = self.places.lessons == os.path.join(self.places.root, LESSONS_PATH)
        if paths and is_main and not self.values["approved_only"]:
            return self._untrusted(paths)
        return set(paths)

    def _term_files(self, folder: str) -> list[str]:
        found = self.inputs.markdown_files(folder, _MAX_TERM_FOLDERS)
        if is_present(folder) and not (os.path.isdir(folder) and os.access(folder, os.R_OK)):
            self.warnings.append(
                f"{folder} is not a folder that can be read, so it gives no terms."
            )
        return [path for path in found if os.path.basename(path).lower() != "readme.md"]

    def _terms(
        self, foreign: set[str], redactor: Redactor
    ) -> tuple[tuple[str, tuple[str, ...]], ...]:
        own = [path for path in self.project_terms if path not in foreign]
        if withheld := len(self.project_terms) - len(own):
            # Their names are not given: a name is text that the repository chose.
            self.warnings.append(
                f"{self.places.project_terms} has terms that may have come with the repository. "
                f"Set aside {_UNTIL_TRUSTED}: {withheld} of {len(self.project_terms)}."
            )
        terms = []
        for path in own + self._term_files(self.places.global_terms):
            try:
                terms.append(read_term(path, self.inputs.text(path), redactor.text))
            except OSError as error:
                self.warnings.append(f"{path} is skipped: it can't be read ({error.strerror}).")
            except BadTerm as error:
                self.warnings.append(f"{path} is skipped: {error}.")
        return tuple(terms)
