"""A stamp of the code that decides what a file is read as, so that a store notices a change."""

import hashlib
import inspect
import re
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from numbers import Real
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ._stamps import digest

_PACKAGE = Path(__file__).parents[1]
_PARSERS = ("numpy", "pandas", "pyarrow", "scipy", "h5py", "pyxdf", "openpyxl")
_LIBRARIES = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def code_of(reader: Any) -> str:
    """Stamp a reader with its code and settings, and with all that every reading goes through."""
    function = reader.func if isinstance(reader, partial) else reader
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    settings = _settings(getattr(reader, "__dict__", {}))
    if not settings and type(reader).__module__.startswith("skgaze."):
        return _shared_code()
    return digest(_shared_code(), list(_Speller(package).spelled((reader, settings))))


@cache
def _shared_code() -> str:
    """Stamp the sources of the readers and containers, and the libraries that parse the files."""
    hashed = hashlib.sha256()
    for folder in ("readers", "containers"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            hashed.update(path.read_bytes())
    for library in _PARSERS:
        with suppress(PackageNotFoundError):
            hashed.update(version(library).encode())
    return hashed.hexdigest()


class _Speller:
    """Follows a reader to the functions, classes and constants of its package or its user."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: set[Any] = set()

    def spelled(self, value: Any) -> Iterator[str]:
        if isinstance(value, str | bytes | Real | None):
            yield repr(value)
        elif isinstance(value, set | frozenset):
            yield from sorted(word for item in value for word in self.spelled(item))
        else:
            for part in self._parts(value):
                yield from self.spelled(part)

    def _parts(self, value: Any) -> Any:
        if isinstance(value, tuple | list | dict):
            return value.items() if isinstance(value, dict) else value
        if isinstance(value, re.Pattern):
            return value.pattern, value.flags
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_consts
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if id(value) in self.seen or isinstance(value, ModuleType):
            return ()
        self.seen.add(id(value))
        if isinstance(value, FunctionType) and self._is_followed(value):
            return self._used_by(value)
        if wrapped := inspect.getattr_static(value, "__wrapped__", None):
            return (
                value.__wrapped__ if isinstance(value, staticmethod | classmethod) else wrapped,
            )
        if isinstance(value, type):
            kinds = filter(self._is_followed, value.__mro__)
            return [item for kind in kinds for item in vars(kind).items() if _is_declared(item[0])]
        if self._is_followed(type(value)):
            return type(value), _settings(getattr(value, "__dict__", {}))
        return ()

    def _used_by(self, function: FunctionType) -> tuple[Any, ...]:
        names = sorted(_names(function.__code__))
        closure = dict(inspect.getclosurevars(function).nonlocals)
        used = closure | {n: function.__globals__[n] for n in names if n in function.__globals__}
        for module in [value for value in used.values() if isinstance(value, ModuleType)]:
            if self._is_followed(module):
                used |= {f"{module.__name__}.{n}": vars(module).get(n) for n in names}
        return function.__code__, function.__defaults__, function.__kwdefaults__, _settings(used)

    def _is_followed(self, value: Any) -> bool:
        """Leave out skgaze, whose sources are stamped whole, and other installed packages."""
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
        package = str(name).partition(".")[0]
        file = getattr(inspect.getmodule(value), "__file__", None)
        is_users = file is not None and not any(map(Path(file).is_relative_to, _LIBRARIES))
        return package != "skgaze" and (package == self.package or is_users)


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _is_declared(name: str) -> bool:
    return not name.startswith("__") or name in ("__call__", "__init__")


def _settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out a list, dict or set that is not named as a constant, such as a log or a cache."""
    return {
        name: value
        for name, value in values.items()
        if name.rpartition(".")[2].isupper() or not isinstance(value, list | dict | set)
    }
