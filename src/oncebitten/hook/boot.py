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
        if name.partition(".")[0] == "os":
            importer = (rest[0] or {}).get("__name__", "") if rest else ""
            if "os" not in sys.modules and importer.startswith("oncebitten"):
                _start_os()
            elif not importer.startswith(("oncebitten", "posixpath", "genericpath")):
                getattr(sys.modules.get("os"), "__all__", None)  # others get all of it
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


class _Environ:
    """Reads the environment as `os.environ` does, until more than that is asked of it."""

    def get(self, name: str, default: "str | None" = None) -> "str | None":
        value = posix.environ.get(name.encode())
        return default if value is None else _decoded(value)

    def __getitem__(self, name: str) -> str:
        return _decoded(posix.environ[name.encode()])

    def __contains__(self, name: str) -> bool:
        return name.encode() in posix.environ

    def __len__(self) -> int:
        return len(posix.environ)

    def __iter__(self) -> "Any":
        return map(_decoded, list(posix.environ))

    def __getattr__(self, name: str) -> "Any":
        return getattr(_finish_os("environ"), name)


def _decoded(value: bytes) -> str:
    return value.decode(sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())


def _start_os() -> None:
    """Put in place an `os` with only its system calls and `path`, which loads the rest on demand.

    The rest needs `collections.abc`, and takes a tenth as long as starting Python does.
    """
    module = sys.modules["os"] = type(sys)("os")
    vars(module).update({name: one for name, one in vars(posix).items() if name[:2] != "__"})
    vars(module).update(name="posix", environ=_Environ(), __getattr__=_finish_os, __spec__=None)
    vars(module)["path"] = sys.modules["os.path"] = _IMPORT("posixpath")


def _finish_os(wanted: str) -> "Any":
    module = sys.modules["os"]
    if wanted != "__path__" and vars(module).pop("__getattr__", None):
        spec = _frozen_importlib._find_spec("os", None)  # type: ignore[attr-defined,unused-ignore]
        _frozen_importlib._init_module_attrs(spec, module, override=True)  # type: ignore[attr-defined,unused-ignore]
        spec.loader.exec_module(module)
    if wanted not in vars(module):
        raise AttributeError(f"module 'os' has no attribute {wanted!r}")
    return vars(module)[wanted]


def start(file: int, offset: int, index: "dict[str, Any]") -> None:
    """Use the bundle, unless oncebitten has been upgraded since it was built."""
    status = posix.stat(index["marker"])
    if (status.st_mtime_ns, status.st_size) == index["stamp"]:
        bundle = Bundle(file, offset, index)
        sys.meta_path.insert(0, bundle)
        builtins.__import__ = bundle.import_
