"""Tables of fitted parameters that know their families and groups."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from .._text import listing
from .._warnings import warn
from ..containers import offsets_from
from ._families import BUILT_IN, GPD, Family, as_family
from ._likelihood import Floats


class Fits(np.ndarray):
    """An array of fitted parameters that carries its family and groups; the fitters give one.

    Rows, subsets, copies, pickles and stacks of it keep the family. ``np.asarray`` and text
    files do not, and a plain table of three columns counts as fits of the GPD: pass such a
    table through this class to name its family again. A table may hold several fits side by
    side: one for each group of steps, or those that a ``FeatureUnion`` has joined.

    Parameters
    ----------
    values : array-like of shape (n_trials, n_parameters) or (n_parameters,)
        The shapes, then scale, then location.
    family : str, scipy.stats.rv_continuous or Family
        The family, or a list with one for each fit in a row. The attribute of this name holds the
        first as a `Family`, and ``families`` holds all.
    groups : sequence of str, default=()
        The names of the fits in a row, if it has several.

    See Also
    --------
    DistributionFitter : Fit a family to each trial.

    Examples
    --------
    >>> from skgaze import Fits
    >>> Fits([[1.5, 2.0, 0.0], [0.8, 1.0, 0.0]], "weibull")[1:].family
    <Family weibull: c, scale, location>
    """

    families: tuple[Family, ...]
    groups: tuple[str, ...]

    def __new__(cls, values: ArrayLike, family: Any, groups: Sequence[str] = ()) -> Self:
        fits = np.asarray(values, dtype=float).view(cls)
        if isinstance(family, list | tuple):
            fits.families = tuple(map(as_family, family))
        else:
            fits.families = (as_family(family),) * max(len(groups), 1)
        fits.groups = tuple(groups)
        return fits

    @property
    def family(self) -> Family:
        """The family of the first fit in a row."""
        return self.families[0]

    def __array_finalize__(self, source: Any) -> None:
        self.families = getattr(source, "families", (GPD,))
        self.groups = getattr(source, "groups", ())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array.dtype.kind == "f" and array.shape[-1:] == (_width(self.families),):
            return Fits(array, self.families, self.groups)
        return np.asarray(array)[()]  # A sum or a comparison is no table of fits.

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        if function is not np.concatenate:  # All ways of stacking come down to it.
            return result
        if result.ndim == 2 and result.shape[1] > self.shape[-1]:
            return _side_by_side(np.asarray(result), args[0])
        same = all(part.families == self.families for part in args[0] if isinstance(part, Fits))
        if not same and result.shape[-1] == self.shape[-1] == _width(self.families):
            raise ValueError("Fits of different families cannot be rows of one table.")
        return self.__array_wrap__(result) if same else np.asarray(result)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fits, (np.asarray(self), self.families, self.groups)


def _width(families: Sequence[Family]) -> int:
    return sum(len(family.parameters) for family in families)


def _layout(width: int, source: Fits | None) -> tuple[tuple[Family, ...], tuple[str, ...]]:
    """Give the families and groups in so many columns: the source's, or those that fill them."""
    if source is not None and _width(source.families) == width:
        return source.families, source.groups
    n_fits, rest = divmod(width, len(family_of(source).parameters))
    is_mixed = source is not None and len(set(source.families)) > 1  # Nothing tells which is gone.
    return () if rest or is_mixed else (family_of(source),) * n_fits, ()


def _side_by_side(table: Floats, parts: Sequence[Any]) -> Floats:
    layouts = [_layout(np.shape(p)[1], p if isinstance(p, Fits) else None) for p in parts]
    families = [family for some, _ in layouts for family in some]
    groups = [group for some, names in layouts for group in names or [""] * len(some)]
    return Fits(table, families, groups) if _width(families) == table.shape[1] else table


class FitsFrame(pd.DataFrame):
    """A fitter's data frame. Joined to others, as by a ``FeatureUnion``, it keeps all families."""

    @property
    def _constructor(self) -> Any:
        return FitsFrame

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        super().__finalize__(other, method, **options)
        if method == "concat" and sum(part.shape[-1] for part in other.objs) == self.shape[1]:
            self.attrs["fits"] = [f for part in other.objs for f in part.attrs.get("fits", ())]
        return self


class _FamilyName(str):
    """A family in ``DataFrame.attrs``: text for Parquet, and the whole family for pickles."""

    family: Family


def name_of(family: Family) -> str:
    """Give the family's name, as text that still leads to the family."""
    name = _FamilyName(family.name)
    name.family = family
    return name


def labelled(table: Any, family: Family, n_fits: int = 0) -> Any:
    """Put the family on a data frame of fits. A fitter also says how many a row has."""
    name = name_of(family)
    if isinstance(table, pd.DataFrame):
        table = FitsFrame(table) if n_fits else table
        table.attrs |= {"family": name, "fits": [name] * n_fits} if n_fits else {"family": name}
    else:
        table.attrs = {"family": name}  # polars has no such place, so its subsets lose this.
    return table


def _family_named(name: Any) -> Family:
    return as_family(getattr(name, "family", name))


def family_of(X: Any) -> Family:
    """Give the family of a table of fits. One that names none is of the GPD."""
    if isinstance(X, Fits):
        return X.family
    return _family_named(getattr(X, "attrs", {}).get("family", GPD))


def as_fits(X: Any, assumed: Fits | None = None) -> Fits:
    """Check a table with one or several fits in a row. `assumed` fills in what it does not say."""
    if isinstance(X, list | tuple) and X and all(isinstance(row, Fits) for row in X):
        X = np.vstack(X)
    if "family" in getattr(X, "attrs", {}) and assumed is None:
        assumed = Fits([], family_of(X))
    if columns := _fit_columns(X):
        found, names = _families_by_name(X, columns, assumed)
        X = Fits(check_array(X[names]), found, list(columns) if any(columns) else ())
    table = check_array(X, dtype=np.float64, order="C")
    source = X if isinstance(X, Fits) else assumed
    families, groups = _layout(table.shape[1], source)
    if not families:
        family = family_of(source)
        raise ValueError(
            f"Expected the columns {', '.join(family.parameters)} for each fit, as a fitter of the "
            f"family {family.name!r} gives them; got n_features = {table.shape[1]}. For fits of "
            "another family, pass skgaze.Fits(table, family)."
        )
    fits = Fits(table, families, groups)
    for family, _, values in by_family(fits):
        _check_values(family, values.reshape(-1, values.shape[2]))
    return fits


def _fit_columns(table: Any) -> dict[str, list[str]]:
    """Sort a data frame's columns by what comes before ``__``, and keep the sets that are fits."""
    columns: dict[str, list[str]] = {}
    for name in map(str, getattr(table, "columns", ())):
        columns.setdefault(name.rpartition("__")[0], []).append(name)
    return {group: names for group, names in columns.items() if "location" in _endings(names)}


def _endings(names: list[str]) -> dict[str, str]:
    return {name.rpartition("__")[2]: name for name in names}


def _families_by_name(
    table: Any, columns: dict[str, list[str]], assumed: Fits | None
) -> tuple[list[Family], list[str]]:
    """Give the family of each fit in a data frame, and the columns that hold the parameters."""
    attrs = getattr(table, "attrs", {})
    if "family" in table.columns and "family" not in attrs and set(table["family"]) != {"gpd"}:
        raise ValueError(
            "This table names its families in a column. Take the rows of one family, and pass "
            "their parameters as skgaze.Fits(values, family)."
        )
    stated = [list(map(_family_named, attrs.get("fits", ()))), getattr(assumed, "families", ())]
    stated.append([family_of(table if "family" in attrs else assumed)] * len(columns))
    likely = next(families for families in stated if len(families) == len(columns))
    families, chosen = [], []
    for names, family in zip(map(_endings, columns.values()), likely, strict=True):
        if not set(family.parameters) <= set(names):
            family = _guessed_family(tuple(names))
        families.append(family)
        chosen += [names[parameter] for parameter in family.parameters]
    return families, chosen


def _guessed_family(parameters: tuple[str, ...]) -> Family:
    fix = "pass skgaze.Fits(table, family)"
    family = next((family for family in BUILT_IN if family.parameters == parameters), None)
    if family is None:
        raise ValueError(f"The columns {listing(parameters)} are no fit of a known family; {fix}.")
    message = f"Some columns are taken by their names as fits of the family {family.name!r}."
    warn("assumed_family", f"{message} If that is wrong, {fix}.")
    return family


def _check_values(family: Family, fits: Floats) -> None:
    shapes, lowest = fits[:, :-2], fits[:, -2].min()
    if lowest <= 0:
        raise ValueError(f"The scale (column {shapes.shape[1]}) must be positive; got {lowest:g}.")
    if family != GPD and (wrong := np.isnan(family.distribution.support(*shapes.T)[0])).any():
        raise ValueError(f"{shapes[wrong][0]} are no shapes of the family {family.name!r}.")


def by_family(fits: Fits) -> Iterator[tuple[Family, list[int], Floats]]:
    """Give each family, its places in a row, and its fits as ``(n_rows, n_places, n_columns)``."""
    starts = offsets_from([len(family.parameters) for family in fits.families])
    for family in dict.fromkeys(fits.families):
        places = [place for place, other in enumerate(fits.families) if other == family]
        columns = starts[places, np.newaxis] + np.arange(len(family.parameters))
        yield family, places, np.asarray(fits).take(columns, axis=1)


def each_fit(fits: Fits) -> list[Fits]:
    """Split a table into one for each of the fits in a row."""
    bounds = np.cumsum([len(family.parameters) for family in fits.families])[:-1]
    return list(map(Fits, np.split(np.asarray(fits), bounds, axis=1), fits.families))


def check_parameters(X: Any) -> Fits:
    """Check a table that must have one fit in a row."""
    fits = as_fits(X)
    if len(fits.families) > 1:
        raise ValueError(
            f"Expected one fit, but a row holds {len(fits.families)}, as for steps in groups. Fit "
            "the steps of one group, steps.group(name), or draw all with plots.plot_densities."
        )
    return fits


def single_fit(row: Any) -> Floats:
    """Make a table of one fit from an array, or from a row of any table that holds fits."""
    if not isinstance(row, Mapping | pd.Series):
        return check_parameters([row])
    family = family_of(row)
    if "family" in row:  # An unregistered family is known only to the table that compared it.
        compared = getattr(row, "attrs", {}).get("families", ())
        family = _family_named(next((n for n in compared if n == row["family"]), row["family"]))
    names = list(family.parameters)
    if not set(names) <= set(row.keys()):
        names[:-2] = shape_columns(len(names) - 2)
    if missing := [name for name in names if name not in row]:
        raise ValueError(f"A fit of the family {family.name!r} needs {listing(missing)}.")
    return check_parameters(Fits([[row[name] for name in names]], family))


def shape_columns(n_shapes: int) -> list[str]:
    """Name the shapes alike for all families, so that they can share a table."""
    return ["shape" if i == 1 else f"shape{i}" for i in range(1, n_shapes + 1)]
