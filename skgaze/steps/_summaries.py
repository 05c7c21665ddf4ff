"""Describe each trial's steps by a row of numbers, group by group; and the plainest such row."""

from collections import defaultdict
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar, gen_batches

from .._base import TrialSummarizer
from .._text import listing
from .._warnings import warn
from ..containers import TrialValues, as_trial_values, unwrap_handles
from ._groups import GroupedSteps, Key, keys_of, split
from ._likelihood import Floats

_CELLS_PER_BATCH = 2**21  # Trials times their recordings times groups. It bounds the memory.


class GroupSummarizer(TrialSummarizer):
    """A step from lengths to a table, with the same columns for each group that it saw in fit."""

    def _fit(self, X: Any) -> None:
        steps = unwrap_handles(X)
        self.groups_ = keys_of(steps) if isinstance(steps, GroupedSteps) else {}
        super()._fit(X)

    def transform(self, X: Any) -> Floats:
        """Describe each trial, or each of its groups."""
        self._warn_of_leak(X)
        if not (groups := getattr(self, "groups_", {})):
            return self._of_trials(X)
        steps = _checked(unwrap_handles(X), groups)
        whole = self._of_group(split(steps, {}), None)
        table = np.empty((len(steps), len(groups) * whole.shape[1]))
        cells_per_trial = len(groups) * steps.membership.sizes.max()
        for rows in gen_batches(len(steps), max(1, _CELLS_PER_BATCH // cells_per_trial)):
            table[rows] = self._of_groups(steps[rows].compact(), whole[rows])
        return table

    def _of_groups(self, steps: GroupedSteps, whole: Floats) -> Floats:
        """Split by one grouping after the other, so that each group knows its coarser one."""
        keys, labels = self.groups_.values(), defaultdict(list)
        for grouping, label in dict.fromkeys(chain(*keys)):
            labels[grouping].append(label)
        combinations = dict.fromkeys(tuple(grouping for grouping, _ in key) for key in keys)
        tables: dict[tuple[str, ...], Floats] = {(): whole}
        for names in combinations:
            for depth, last in enumerate(names, start=1):
                if names[:depth] not in tables:
                    groups = split(steps, {name: labels[name] for name in names[:depth]})
                    coarser = tables[names[: depth - 1]].repeat(len(labels[last]), axis=0)
                    tables[names[:depth]] = self._of_group(groups, coarser)
        return np.hstack([tables[names].reshape(len(steps), -1) for names in combinations])

    def _feature_names(self) -> list[str]:
        prefixes = [f"{group}__" for group in getattr(self, "groups_", ())] or [""]
        return [prefix + column for prefix in prefixes for column in self._columns()]

    def _columns(self) -> list[str]:
        raise NotImplementedError

    def _of_trials(self, X: Any) -> Floats:
        return self._of_group(as_trial_values(X), None)

    def _labelled(self, table: Any) -> Any:
        return table

    def _of_group(self, steps: TrialValues, coarser: Floats | None) -> Floats:
        """Describe each row of steps, given its next coarser group's row. A trial has none."""
        raise NotImplementedError


def _checked(steps: Any, groups: dict[str, Key]) -> GroupedSteps:
    groupings = dict.fromkeys(grouping for key in groups.values() for grouping, _ in key)
    if not isinstance(steps, GroupedSteps) or not set(groupings) <= set(steps.labels):
        as_trial_values(steps)  # It explains input that is no steps at all.
        raise ValueError(
            f"This step was fitted to steps grouped by {listing(groupings)}, but these are not. "
            "Pass the output of the same StepLengths as it is, or fit again."
        )
    known = set(groups.values())
    if new := [name for name, key in keys_of(steps).items() if key not in known]:
        warn("new_groups", f"The groups {listing(new)} did not occur in fit, and get no columns.")
    return steps


class OutsideWrapper:
    """Stands outside scikit-learn's wrapper for ``set_output``, which asks for the columns."""

    def transform(self: Any, X: Any) -> Any:
        """Describe each trial.

        Parameters
        ----------
        X : TrialValues, GroupedSteps or list of 1-D arrays
            Each trial's step lengths.

        Returns
        -------
        ndarray or Fits of shape (n_trials, n_groups * n_columns)
            The columns, for each group in turn. A fitter's are the shapes, scale and location, as
            `Fits` or as a DataFrame that has its family in ``attrs["family"]``. Without groups,
            `GPDFitter` gives a plain array.
        """
        needs_fit = isinstance(unwrap_handles(X), GroupedSteps) and not hasattr(self, "groups_")
        step = clone(self).fit(X) if needs_fit else self
        return step._labelled(super(OutsideWrapper, step).transform(X))  # type: ignore[misc]


class StepQuantiles(OutsideWrapper, GroupSummarizer):
    """Describe each trial by quantiles of its step lengths, with no model assumed.

    Steps in groups get quantiles for each group. An empty group takes the next coarser one's.

    Parameters
    ----------
    n_quantiles : int, default=20
        The number of quantiles, at the levels ``(i + 0.5) / n_quantiles``.
    log : bool, default=False
        Give the logarithms of the quantiles of the steps that are longer than zero.

    See Also
    --------
    DistributionFitter : Describes each trial by the parameters of a distribution.

    Examples
    --------
    >>> from skgaze import StepQuantiles
    >>> StepQuantiles(n_quantiles=2).fit_transform([[0, 1, 2, 3, 4]])
    array([[1., 3.]])
    """

    def __init__(self, n_quantiles: int = 20, *, log: bool = False) -> None:
        self.n_quantiles = n_quantiles
        self.log = log

    def _of_group(self, steps: TrialValues, coarser: Floats | None) -> Floats:
        levels = self._levels()
        table = np.empty((len(steps), len(levels))) if coarser is None else coarser.copy()
        for trial, values in enumerate(steps):
            values = values[values != 0] if self.log else values
            if len(values) and np.isfinite(values).all():
                quantiles = np.quantile(values, levels)
                table[trial] = np.log(quantiles) if self.log else quantiles
            elif coarser is None:
                raise ValueError(
                    f"{steps.describe(trial)} has no steps to take quantiles of, or steps that "
                    "are not finite. Pool more stimuli per trial (n_stimuli=), or leave it out."
                )
        return table

    def _levels(self) -> Floats:
        check_scalar(self.n_quantiles, "n_quantiles", Integral, min_val=1)
        return (np.arange(self.n_quantiles) + 0.5) / self.n_quantiles

    def _columns(self) -> list[str]:
        return [f"{'log_' if self.log else ''}q{100 * level:g}" for level in self._levels()]
