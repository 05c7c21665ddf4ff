"""The one way in for labels and scores, and their reading as true and false claims of identity."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .._checks import check_number
from .._text import UNSEEN_PEOPLE, listing
from .._warnings import warn

Floats = NDArray[np.float64]
Curve = tuple[Floats, Floats, Floats]  # Thresholds from infinity down, false accepts and rejects.

_CODES_OF_PAIRS = (("1", "0"), ("1", "-1"), ("t", "f"), ("y", "n"), ("g", "i"))  # Same, different.
_SAME = {"true", "yes", "positive", "same", "genuine", "client", "target", "mated", "match"}
_DIFFERENT = {"false", "no", "negative", "different", "diff", "impostor", "imposter"}
_DIFFERENT |= {prefix + word for prefix in ("non", "not", "no", "mis", "un") for word in _SAME}
_ROW_NUMBERS = {"probe", "index", "Unnamed: 0"}  # What saving a table makes of its index.
_HOW_TO_SAY = (
    "For pairs, pass booleans that are True for the same person. For a classifier, pass a column "
    "for each class, as score_matrix gives."
)
_ONE_SIDED = "Verification needs scores for both true and false claims."
_LARGEST = np.finfo(float).max / 2  # Stands for an infinite score, so that a threshold lies above.
_SAMPLE_SIZE = 2000  # Scores of each kind that show which way they point.


class Claims:
    """Each probe's claim to be each candidate. The table's columns bear the probes' labels."""

    false_ones = "false claims"

    def __init__(self, labels: NDArray[Any], table: pd.DataFrame, *, are_pairs: bool = False):
        self.labels, self.table, self.scores = labels, table, table.to_numpy(float)
        self.are_pairs = are_pairs  # Pairs are probes of one candidate, who is named True.
        self.true = table.columns.get_indexer(labels)[:, None] == np.arange(table.shape[1])
        self.false = ~(self.true | np.isnan(self.scores))  # Only those with a score count.

    def arguments(self, rows: Any = slice(None)) -> tuple[NDArray[Any], Any]:
        """Give some probes as any measure takes them."""
        return self.labels[rows], self.scores[rows, 0] if self.are_pairs else self.table.iloc[rows]

    def require_members(self, *, by_name_for: str = "") -> None:
        """Refuse probes of strangers alone, and pairs where the people behind them are needed."""
        if by_name_for and self.are_pairs:
            raise ValueError(
                f"{by_name_for} needs a column of scores for each observer; got a list of pairs."
            )
        if not self.true.any():
            unknown = f"No observer in y_true is among the columns of the scores. {UNSEEN_PEOPLE}"
            raise ValueError(_ONE_SIDED if self.are_pairs else unknown)

    def accepted_at(self, threshold: float) -> NDArray[np.bool_]:
        """Mark the claims whose score reaches the threshold: the one rule for all measures."""
        return self.scores >= check_number(threshold, "threshold", -np.inf, np.inf, closed="both")

    def ranks(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Count the candidates that beat each probe's observer, and those level with it."""
        self.require_members()
        right = _best_of(self.scores, self.true)[:, None]
        return (self.scores > right).sum(axis=1), (self.scores == right).sum(axis=1)

    def scored(self) -> tuple[Floats, Floats]:
        """Give the scores of the true claims and of the false ones, where there are any."""
        self.require_members()
        true, false = self.scores[self.true & ~np.isnan(self.scores)], self.scores[self.false]
        if not len(true) or not len(false):
            raise ValueError(_ONE_SIDED)
        return true, false

    def curve(self) -> Curve:
        """Give the trade-off with every score as a threshold."""
        return self._curve_at(np.union1d(*self.scored()).clip(max=_LARGEST))

    @cached_property
    def corners(self) -> Curve:
        """The trade-off where it turns, which is only at the few scores of true claims.

        Each gives two corners, for accepting the scores above it and for accepting it too.
        """
        turns = np.unique(self.scored()[0].clip(max=_LARGEST))
        return self._curve_at(np.append(-np.inf, np.c_[turns, np.nextafter(turns, np.inf)]))

    def _curve_at(self, rising: Floats) -> Curve:
        true, false = (np.sort(side).clip(max=_LARGEST) for side in self.scored())
        thresholds, n_true = np.append(rising, np.inf)[::-1], self.true.sum()
        right, wrong = (len(side) - side.searchsorted(thresholds) for side in (true, false))
        return thresholds, wrong / len(false), (n_true - right) / n_true

    def checked_limit(self, limit: float, name: str) -> float:
        """Check a limit on the false accepts, and warn if the data is too small to show it."""
        check_number(limit, name, 0, 1, closed="both")
        if 0 < limit < 1 and (count := self.false.sum()) < cases_needed(limit):
            warn(
                f"too_few_for_{name}_{limit:g}",
                f"Too few {self.false_ones} for {name}={limit:g}: there are {count:,}, and it "
                f"takes at least {cases_needed(limit):,} to show so low a rate. Give more, or "
                "raise the limit.",
            )
        return limit


class Searches(Claims):
    """Each probe's two ways to get a name: its own if that comes first, and one as a stranger.

    Where no probe is a stranger's, each stands in for one by losing its own candidate.
    """

    false_ones = "searches by strangers"

    def __init__(self, claims: Claims) -> None:
        claims.require_members(by_name_for="An open set")
        member = np.asarray(claims.true.any(axis=1))
        right, wrong = (_best_of(claims.scores, side) for side in (claims.true, claims.false))
        right[right <= wrong] = np.nan
        if not member.all():
            wrong[member] = np.nan
        names = pd.DataFrame({"own name": right, "wrong name": wrong})
        super().__init__(np.where(member, "own name", "no name"), names)

    def scored(self) -> tuple[Floats, Floats]:
        """Give the scores of the right names, of which there may be none, and the strangers'."""
        if not self.false.any():
            raise ValueError("An open set needs scores of strangers, or at least two candidates.")
        return self.scores[self.true & ~np.isnan(self.scores)], self.scores[self.false]


def _best_of(scores: Floats, marked: NDArray[np.bool_]) -> Floats:
    return np.fmax.reduce(scores, axis=1, where=marked, initial=np.nan)


def cases_needed(rate: float) -> int:
    """Give the fewest cases that bound a rate with 95% confidence if none errs (rule of three)."""
    return math.ceil(round(3 / rate, 6))


def read_claims(y_true: ArrayLike, scores: Any, *, pairs: bool = True) -> Claims:
    """Bring labels and scores into one form. With `pairs`, one column may be a list of pairs."""
    labels, table = np.asarray(y_true), _as_numbers(scores)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(f"y_true must hold one label for each probe; got shape {labels.shape}.")
    labels = labels.ravel()
    check_consistent_length(labels, table)
    if table.shape[1] > 1 and (numbering := (_ROW_NUMBERS & set(table)) - set(labels.tolist())):
        table = table.drop(columns=list(numbering))
    if _is_one_list(labels, table):
        claims = _read_one_list(labels, table.to_numpy()[:, 0], pairs)
    else:
        claims = Claims(labels, _named_by(labels, table))
    _warn_if_reversed(claims)
    return claims


def _as_numbers(scores: Any) -> pd.DataFrame:
    """Make a table of floats. The columns of an array are called None."""
    is_record_array = isinstance(scores, np.ndarray) and scores.dtype.names is not None
    if isinstance(scores, Mapping | pd.DataFrame) or is_record_array:
        table = pd.DataFrame(scores)
    elif hasattr(scores, "columns"):  # A table of polars or pyarrow.
        table = scores.to_pandas()
    else:
        table = pd.DataFrame(scores if np.ma.isMaskedArray(scores) else np.asarray(scores))
        table.columns = [None] * table.shape[1]
    try:
        values = table.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The scores must be numbers, and nothing else: {error}.") from error
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def _is_one_list(labels: NDArray[Any], table: pd.DataFrame) -> bool:
    """Tell a list of scores from the scores for a lone candidate, whose column bears a name."""
    if table.shape[1] != 1:
        return False
    (name,) = table.columns
    named = not isinstance(table.columns, pd.RangeIndex) and name in set(labels.tolist())
    return name is None or (not named and table.columns.name is None and _same(labels) is not None)


def _named_by(labels: NDArray[Any], table: pd.DataFrame) -> pd.DataFrame:
    """Give the columns the labels' own names, and each person a single column."""
    people, columns = pd.unique(labels), table.columns
    if not columns.isin(people).any():  # As after a CSV file, where the person 7 becomes "7".
        by_text = {_text(person): person for person in people}
        table = table.rename(columns=lambda name: by_text.get(_text(name), name))
    if all(name in (None, f"column_{i}") for i, name in enumerate(table.columns)):
        if table.shape[1] != len(people) or pd.isna(people).any():
            raise ValueError(
                f"scores has {table.shape[1]} columns, but y_true has {pd.notna(people).sum()} "
                "observers. Pass a DataFrame whose columns are the observers, as score_matrix "
                "gives."
            )
        return table.set_axis(np.sort(people), axis="columns")
    if isinstance(columns, pd.RangeIndex) and set(people) == set(columns + 1):
        warn(
            "columns_off_by_one",
            f"The columns of the scores count from {columns[0]}, and the observers from "
            f"{columns[0] + 1}. They are matched by name, so name the columns by their observers.",
        )
    if table.columns.has_duplicates:  # A person with several templates gets the best one's score.
        return table.T.groupby(level=0, sort=False).max().T
    return table


def _text(label: Any) -> str:
    return (label.decode() if isinstance(label, bytes) else str(label)).strip().removesuffix(".0")


def _read_one_list(labels: NDArray[Any], values: Floats, pairs: bool) -> Claims:
    """Read pairs, or else scikit-learn's one column for two classes."""
    if pd.isna(labels).any():
        raise ValueError("y_true has missing values. Label each score, or leave it out.")
    signed = (values < 0).any() and (values > 0).any()
    if pairs and (same := _same(labels)) is not None:
        if signed and labels.dtype.kind in "iuf":
            _warn_of_ambiguity("pairs, with 1 for the same person", "a classifier's decisions")
        return Claims(same, pd.DataFrame({True: values}), are_pairs=True)
    classes = np.unique(labels)
    if len(classes) != 2:
        raise ValueError(
            f"scores has one column, but y_true has {len(classes)} values ({listing(classes)}). "
            f"{_HOW_TO_SAY}"
        )
    if not (signed and _zero_divides(values, labels == classes[1])):
        _warn_of_ambiguity(
            f"a classifier's decisions for {classes.tolist()[1]!r}, around zero",
            "pairs" if pairs else "pairs, which have no candidates to rank",
        )
    return Claims(labels, pd.DataFrame(np.column_stack([-values, values]), columns=classes))


def _same(labels: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Mark the true pairs, or give None if these are not the labels of pairs."""
    codes, names = pd.factorize(labels, use_na_sentinel=False)
    texts = [_text(name).lower().removeprefix("+") for name in names]
    for yes, no in _CODES_OF_PAIRS:
        if set(texts) <= {yes, no}:
            return np.isin(texts, yes)[codes]
    words = [re.sub(r"[\W_]", "", text) for text in texts]
    same, different = set(words) & _SAME, set(words) & _DIFFERENT
    unknown = set(words) - same - different
    # Beside a word such as "impostor" or "genuine", a single other label can only be its opposite.
    if len(unknown) > 1 or (unknown and bool(same) == bool(different)):
        return None
    return np.isin(words, list(same or unknown))[codes]


def _zero_divides(values: Floats, second: NDArray[np.bool_]) -> bool:
    """Tell whether zero parts two classes as well as any cut does, within the sampling error."""
    cuts = np.append(0, values)
    sides = np.sort(values[~second]), np.sort(values[second])
    gaps = np.subtract(*(side.searchsorted(cuts, "right") / len(side) for side in sides))
    return bool(np.abs(gaps).max() - gaps[0] <= math.sqrt(1 / len(sides[0]) + 1 / len(sides[1])))


def _warn_of_ambiguity(taken_for: str, could_be: str) -> None:
    warn(
        "ambiguous_scores",
        f"The input is ambiguous: the scores are read as {taken_for}, but could be {could_be}. "
        f"{_HOW_TO_SAY}",
    )


def _warn_if_reversed(claims: Claims) -> None:
    """Warn if false claims beat true ones two times in three, and not by chance (Mann-Whitney)."""
    sides = claims.scores[claims.true & ~np.isnan(claims.scores)], claims.scores[claims.false]
    true, false = (np.sort(side[:: 1 + len(side) // _SAMPLE_SIZE]) for side in sides)
    if not len(true) or not len(false):
        return
    beaten = np.mean([false.searchsorted(true, end) for end in ("left", "right")]) / len(false)
    error = math.sqrt((len(true) + len(false) + 1) / (12 * len(true) * len(false)))
    # One-sided at the 1% level. A few scores cannot reach that, but may all point the wrong way.
    always = beaten == 0 and min(len(true), len(false)) >= 3
    if always or beaten < min(1 / 3, 1 / 2 - 2.3 * error):
        warn(
            "reversed_scores",
            f"A false claim scores higher than a true one {1 - beaten:.0%} of the time, and a "
            "higher score must mean a better match. If the scores are distances, negate them; if "
            "the labels of pairs mean 'different', invert those.",
        )
