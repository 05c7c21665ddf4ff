"""The hooks that a plugin implements, and the search for what they offer by name."""

import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Literal, NamedTuple, get_args

import cloudpickle
import pandas as pd
import pluggy

from .._pickling import by_value_lock
from .._warnings import warn
from ..exceptions import PluginWarning

Kind = Literal["metric", "grouping", "detector", "reader", "distribution"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Built-ins are ordinary plugins. They are listed here so that a plain checkout finds them.
_BUILT_IN = (
    "skgaze.steps._metrics",
    "skgaze.steps._groups",
    "skgaze.events._remover",
    "skgaze.readers._plugin",
    "skgaze.steps._families",
)

run_time: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}

# Each hook returns {name: object} and computes nothing.
hookspec = pluggy.HookspecMarker("skgaze")
hookimpl = pluggy.HookimplMarker("skgaze")


@hookspec
def skgaze_metrics() -> dict[str, Any] | None:
    """Name callables ``(start, end) -> lengths`` on arrays of shape ``(n, 2)``."""


@hookspec
def skgaze_groupings() -> dict[str, Any] | None:
    """Name callables ``(start, end) -> labels`` that split steps into groups."""


@hookspec
def skgaze_detectors() -> dict[str, Any] | None:
    """Name callables ``(recording) -> mask`` that mark the samples to keep."""


@hookspec
def skgaze_readers() -> dict[str, Any] | None:
    """Name readers of file formats."""


@hookspec
def skgaze_distributions() -> dict[str, Any] | None:
    """Name families of distributions: scipy's continuous distributions, or `Family` objects."""


class _Claim(NamedTuple):
    kind: Kind
    name: str
    package: str
    value: Any


@cache
def _installed() -> list[_Claim]:
    """Load each plugin once, and collect what its hooks offer."""
    points = [EntryPoint("skgaze", module, "skgaze") for module in _BUILT_IN]
    claims = []
    for point in (*points, *entry_points(group="skgaze")):
        package = point.dist.name if point.dist else point.name
        try:
            claims += _claims_of(point.load(), package)
        except Exception as error:  # One broken package must not take down the others.
            warn(
                f"broken_plugin: {package}",
                f"The plugin {package} ({point.value}) failed to load and is ignored: "
                f"{type(error).__name__}: {error}",
                PluginWarning,
            )
    return claims


def _claims_of(plugin: object, package: str) -> list[_Claim]:
    manager = pluggy.PluginManager("skgaze")
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(plugin)
    manager.check_pending()
    return [
        _Claim(kind, name, package, value)
        for kind in KINDS
        for offered in getattr(manager.hook, f"skgaze_{kind}s")()
        for name, value in offered.items()
    ]


def _claims() -> list[_Claim]:
    return _installed() + [
        _Claim(kind, name, "(run time)", value)
        for kind in KINDS
        for name, value in run_time[kind].items()
    ]


def resolve(kind: Kind, name: str, also_known: Iterable[str] = ()) -> Any:
    """Look up one object by name. `also_known` are names that were registered elsewhere."""
    claims = [claim for claim in _claims() if claim.kind == kind]
    matches = [claim for claim in claims if claim.name == name]
    if not matches:
        known = ", ".join(sorted({claim.name for claim in claims}.union(also_known)))
        raise ValueError(
            f"Unknown {kind} {name!r}. The known ones are: {known}. Add your own with "
            f"skgaze.register_{kind}, or install the package that supplies it."
        )
    if len(matches) > 1:
        packages = " and ".join(claim.package for claim in matches)
        raise ValueError(
            f"The {kind} {name!r} is claimed by {packages}. Uninstall one, or pass the {kind} "
            "itself in place of its name."
        )
    return matches[0].value


def available(kind: Kind) -> list[str]:
    """List the names of one kind: built-in, then installed, then registered at run time."""
    return list(dict.fromkeys(claim.name for claim in _claims() if claim.kind == kind))


def list_plugins() -> pd.DataFrame:
    """List the metrics, groupings, detectors, readers and distributions, with their packages.

    Returns
    -------
    DataFrame
        The columns ``kind``, ``name``, ``package``, and ``conflict``, which is true where
        several packages claim the name.

    See Also
    --------
    register_metric, register_grouping, register_detector, register_reader, register_distribution
    """
    rows = sorted((claim[:3] for claim in _claims()), key=lambda row: KINDS.index(row[0]))
    table = pd.DataFrame(rows, columns=["kind", "name", "package"])
    return table.assign(conflict=table.duplicated(["kind", "name"], keep=False))


def register(kind: Kind, name: str, value: Any) -> None:
    """Add a name for this process, and for the estimators that it sends to workers."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"Call register_{kind}(name, {kind}) with a name first; got {name!r}.")
    for claim in _installed():
        if (claim.kind, claim.name) == (kind, name):
            raise ValueError(f"{claim.package} already supplies a {kind} {name!r}; rename yours.")
    if kind in ("metric", "grouping", "detector") and (
        not callable(value) or isinstance(value, type)
    ):
        raise TypeError(
            f"The {kind} {name!r} must be a function or a callable instance; got {value!r}."
        )
    if kind != "reader":
        try:
            freeze(value)
        except Exception as error:
            raise TypeError(
                f"The {kind} {name!r} cannot be pickled, so it could not reach workers: {error}"
            ) from error
    run_time[kind][name] = value


def register_metric(name: str, metric: Any) -> None:
    """Make a metric available to `StepLengths` by name, in workers and in pickles too.

    Parameters
    ----------
    name : str
        A name that no installed package uses. Registering it again replaces the metric.
    metric : callable
        ``(start, end) -> lengths`` on arrays of shape ``(n, 2)``.

    See Also
    --------
    skgaze.testing.check_metric : Test a metric before you rely on it.
    list_plugins : The names that are known.

    Examples
    --------
    >>> import skgaze as sg
    >>> sg.register_metric("manhattan", lambda start, end: abs(end - start).sum(axis=1))
    >>> sg.StepLengths(metric="manhattan").fit_transform([[[0, 0], [3, 4]]])[0]
    array([7.])
    """
    register("metric", name, metric)


def register_grouping(name: str, grouping: Any) -> None:
    """Make a grouping available to ``StepLengths(by=...)`` by name, in workers and in pickles too.

    Parameters
    ----------
    name : str
        A name that no installed package uses. Registering it again replaces the grouping.
    grouping : callable
        ``(start, end) -> labels`` on arrays of shape ``(n, 2)``. A step labelled None is left
        out. The groups are the labels that occur, or the categories of a ``pandas.Categorical``.
        It can declare ``screen`` and ``unit`` as a metric can, and ``saccade`` for a table with
        one row for each step: its saccade's ``direction`` (in radians), ``amplitude`` and
        ``duration_ms``, and the step's own ``time_ms`` from that saccade's start and ``advance``
        along it. An attribute ``margins_ms`` asks for the steps so long before and after
        each saccade too.

    See Also
    --------
    skgaze.testing.check_grouping : Test a grouping before you rely on it.
    list_plugins : The names that are known.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> sg.register_grouping("side", lambda start, end: np.where(start[:, 0] < 0, "west", "east"))
    >>> sg.StepLengths(by="side").fit_transform([[[-3, 0], [1, 0], [2, 0]]]).group("west")[0]
    array([4.])
    """
    register("grouping", name, grouping)


def register_detector(name: str, detector: Any) -> None:
    """Make a detector available to `FixationRemover` by name, in workers and in pickles too.

    Parameters
    ----------
    name : str
        A name that no installed package uses. Registering it again replaces the detector.
    detector : callable
        Maps a `Recording` to a boolean array that is true at the samples to keep.

    See Also
    --------
    skgaze.testing.check_detector : Test a detector before you rely on it.
    list_plugins : The names that are known.
    """
    register("detector", name, detector)


def register_reader(name: str, reader: Any) -> None:
    """Make a file format available to `read`.

    Parameters
    ----------
    name : str
        A name that no installed package uses. Registering it again replaces the reader.
    reader : object
        An object with ``recognizes(source)`` and ``read(source)``.

    See Also
    --------
    skgaze.testing.check_reader : Test a reader before you rely on it.
    list_plugins : The names that are known.
    """
    register("reader", name, reader)


def freeze(value: Any) -> bytes:
    """Pickle a callable, with its code unless it comes from an installed package.

    The code is part of the bytes, so ``Pipeline(memory=...)`` sees when it was edited.
    """
    module = _users_module(value)
    with by_value_lock:
        if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
            return cloudpickle.dumps(value)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def _users_module(value: Any) -> ModuleType | None:
    if not isinstance(value, FunctionType):
        return None
    module = sys.modules.get(value.__module__)
    file = getattr(module, "__file__", None)
    if file is None or value.__module__.partition(".")[0] == "skgaze":
        return None
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return None if any(map(Path(file).is_relative_to, libraries)) else module
