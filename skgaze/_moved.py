"""Where released modules and names live now, so that old imports and pickles keep working."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Paths are relative to skgaze. A package's entry also covers the modules in it that have no entry
# of their own. "module:name" is one name that left a module which is still there.
MOVED = {
    "detection": "events",
    "detection._events": "events._masks",
    "enrolment._matching": "enrolment._released",
    "enrolment._roster": "enrolment._released",
    "enrolment._thresholds": "enrolment._released",
    "features._sampler": "distributions._sampler",
    "features:HellingerSampler": "distributions",
    "identification": "diagnostics",
    "identification._run": "diagnostics._identify",
    "inspection": "diagnostics",
    "models._gallery": "enrolment._gallery",
    "models._matching": "enrolment._released",
    "models._saccade:_same_names": "models._scaling",
    "models:Gallery": "enrolment",
    "readers._arff": "readers.formats.arff",
    "readers._asc_lines": "readers.formats.eyelink._lines",
    "readers._bids": "readers.formats.bids",
    "readers._eyelink": "readers.formats.eyelink._reader",
    "readers._gazepoint": "readers.formats.gazepoint",
    "readers._mit1003": "readers.formats.mit1003",
    "readers._pupil": "readers.formats.pupil",
    "readers._pymovements": "readers.formats.pymovements",
    "readers._smi": "readers.formats.smi",
    "readers._table": "readers.tables._table",
    "readers._table_reader": "readers.tables._reader",
    "readers._tidy": "readers.formats.tidy",
    "readers._tobii": "readers.formats.tobii",
    "reports._files": "_files",
    "resampling": "preprocessing",
    "saccades": "features",
    "saccades._features": "features._saccades",
    "sampling": "model_selection",
}


def _new_name(old: str) -> str | None:
    root, _, path = old.partition(".")
    if root != "skgaze":
        return None
    package, dot, rest = path.partition(".")
    if path in MOVED:
        return f"skgaze.{MOVED[path]}"
    return f"skgaze.{MOVED[package]}{dot}{rest}" if package in MOVED else None


class MovedModules:
    """An import hook that gives the present module for an old name."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Claim the names in the table."""
        return ModuleSpec(name, self) if _new_name(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make a placeholder."""

    def exec_module(self, module: ModuleType) -> None:
        """Put the present module in the placeholder's place."""
        sys.modules[module.__name__] = import_module(str(_new_name(module.__name__)))


def moved_names(module: str) -> Callable[[str], Any]:
    """Make the ``__getattr__`` of a module that names have left."""

    def find(name: str) -> Any:
        home = MOVED.get(f"{module.removeprefix('skgaze.')}:{name}")
        if home is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(f"skgaze.{home}"), name)

    return find
