"""Load oncebitten from the bundle that `install` built. The launcher runs this file's code.

A failure needs some seventy small modules and a dozen regular expressions. Finding each module
on disk and compiling each expression would take three times as long as all the rest, so the
bundle holds them ready made. This module can import nothing of ours.
"""

import _frozen_importlib  # type: ignore[import-not-found,unused-ignore]
import _frozen_importlib_external  # type: ignore[import-not-found,unused-ignore]
import _sre  # type: ignore[import-not-found]
import builtins
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_IMPORT = builtins.__import__


class Bundle:
    """A finder and loader of modules. `index` says where each lies in the open file."""

    def __init__(self, file: int, start: int, index: "dict[str, Any]") -> None:
        self.file, self.start, self.index = file, start, index
        self.programs: dict[str, tuple[int, int]] | None = None

    def load(self, place: tuple[int, int]) -> "Any":
        return marshal.loads(posix.pread(self.file, place[1], self.start + place[0]))

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> "Any":
        if origin := self.index["extensions"].get(name):
            loader = _frozen_importlib_external.ExtensionFileLoader(name, origin)
            return _frozen_importlib.ModuleSpec(name, loader, origin=origin)
        if name not in self.index["modules"]:
            return None
        spec = _frozen_importlib.ModuleSpec(name, self)  # type: ignore[arg-type]
        if folder := self.index["modules"][name][1]:
            spec.submodule_search_locations = [folder]
        return spec

    def create_module(self, _spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        exec(self.load(self.index["modules"][module.__name__][0]), vars(module))
        if module.__name__ == "oncebitten.core.regex":
            module.PRECOMPILED.append(self.compiled)
        elif module.__name__ == "oncebitten.diagnose.problems":
            module.PROOF_CUES.extend(self.load(self.index["cues"]))

    def import_(self, name: str, *rest: "Any", **named: "Any") -> "Any":
        """Stands for `__import__`. Its locks and specs cost more than most of our modules do."""
        if name in self.index["modules"]:
            self.ensure(name)
            for child in (rest[2] or ()) if len(rest) > 2 else ():
                if f"{name}.{child}" in self.index["modules"]:
                    self.ensure(f"{name}.{child}")
        return _IMPORT(name, *rest, **named)

    def ensure(self, name: str) -> None:
        parent, _, child = name.rpartition(".")
        if parent and parent not in sys.modules:
            self.ensure(parent)
        if name in sys.modules:
            return
        module = sys.modules[name] = type(sys)(name)
        if folder := self.index["modules"][name][1]:
            module.__path__ = [folder]
        try:
            self.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        if parent:
            setattr(sys.modules[parent], child, module)

    def compiled(self, pattern: str) -> "Any":
        if self.programs is None:
            self.programs = self.load(self.index["programs"])
        place = self.programs.get(pattern)
        return place and _sre.compile(pattern, *self.load(place))


def start(file: int, offset: int, index: "dict[str, Any]") -> None:
    """Use the bundle, unless oncebitten has been upgraded since it was built."""
    status = posix.stat(index["marker"])
    if (status.st_mtime_ns, status.st_size) == index["stamp"]:
        bundle = Bundle(file, offset, index)
        sys.meta_path.insert(0, bundle)
        builtins.__import__ = bundle.import_
