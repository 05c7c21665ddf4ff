"""What a pickle holds of skgaze: public names and a version, and the way in for older pickles."""

import sys
import threading
from importlib import import_module
from importlib.machinery import ModuleSpec
from inspect import isclass, isfunction
from types import ModuleType
from typing import Any

VERSION = 3  # Of the estimators' pickled state. Earlier releases wrote none.
by_value_lock = threading.RLock()  # cloudpickle's list of by-value modules is global.


def publish(package: str) -> None:
    """Give a package's exports the module that users import them from, for pickles to name."""
    top_level = sys.modules["skgaze"].__all__
    for name, value in vars(sys.modules[package]).items():
        if (isclass(value) or isfunction(value)) and value.__module__.startswith(f"{package}."):
            value.__module__ = "skgaze" if name in top_level else package


def migrations() -> Any:
    """Load the migrations, which know every package and are needed only for old files."""
    return import_module("skgaze._migrations")


class Versioned:
    """An object whose pickle carries a version, and is migrated if that is an older one."""

    def __getstate__(self) -> dict[str, Any]:
        return dict(super().__getstate__() or {}) | {"_skgaze_version": VERSION}  # type: ignore[call-overload]

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_skgaze_version", 0)
        if version > VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored by a newer skgaze. Upgrade to open it."
            )
        vars(self).update(state if version == VERSION else migrations().migrated(self, state))


class ReleasedModules:
    """An import hook of last resort, for the modules that only old pickles still name."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Claim such a module."""
        if name.startswith("skgaze.") and migrations().was_released(name):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        """Look its names up when a pickle asks for them."""
        vars(module)["__getattr__"] = lambda name: migrations().find(module.__name__, name)
