"""What the analyses of fits share: a fit that can be resampled, and a table of rows by trial."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .._random import Seed, generator
from ..containers import TrialValues
from ._excesses import (
    NoFitError,
    check_options,
    each_trial,
    excesses_of,
    fit_family,
    warn_of_failures,
    warn_of_trials,
)
from ._families import Family
from ._likelihood import Floats

Row = dict[str, Any]

_SAME = 1e-9  # Relative. Equal steps differ a little if they come from different positions.
# Rounding shifts the log-likelihood by about the number of steps times the squared chance of a
# tie. Below this product, it seldom changed the best family in simulations.
_MOST_HARM = 0.03


class Trial(NamedTuple):
    """A trial's steps, and the recording of each."""

    steps: Floats
    recordings: NDArray[np.int32]
    rng: np.random.Generator  # Its own, so that threads do not change the result.


@dataclass
class Fitted:
    """A family's fit to `values`, which are the steps above `origin`, less that origin."""

    family: Family
    values: Floats
    origin: float
    owners: NDArray[np.intp]  # The recording of each value, among those that have any.
    fixed: bool  # Whether the location was given.

    def __post_init__(self) -> None:
        self.parameters = fit_family(self.family, self.values, self.fixed)
        self.n_recordings = int(self.owners.max()) + 1

    def log_densities(self) -> Floats:
        """Evaluate the fit at its values."""
        return self.family.evaluate("logpdf", self.parameters, self.values)

    def starts_too_late(self) -> bool:
        """Tell whether the density rises from nothing, and so starts below the smallest step."""
        return bool(self.family.evaluate("pdf", self.parameters, self.parameters[-1]) == 0)

    def refit(self, values: Floats) -> Floats:
        """Fit other values in the same way, or give NaN."""
        with suppress(NoFitError):
            return fit_family(self.family, values, self.fixed)
        return np.full(len(self.parameters), np.nan)

    def resamples(self, n_resamples: int, rng: np.random.Generator) -> tuple[NDArray[Any], Floats]:
        """Give how often each recording was drawn, and the fit, for each resample that has one."""
        n = self.n_recordings
        counts = rng.multinomial(n, [1 / n] * n, n_resamples)
        fits = np.array([self.refit(self.values.repeat(drawn[self.owners])) for drawn in counts])
        found = ~np.isnan(fits[:, 0])
        return counts[found], fits[found]


def fit_trial(trial: Trial, family: Family, location: float | str | None, min_steps: int) -> Fitted:
    """Fit from the location. ``"auto"`` is the smallest step, or zero where that is as good."""
    given = None if isinstance(location, str) else location
    values, origin, tolerance = excesses_of(trial.steps, given, min_steps)
    owners = pd.factorize(trial.recordings[trial.steps - origin > tolerance])[0]
    from_origin = Fitted(family, values, origin, owners, given is not None)
    if location != "auto" or origin <= 0 or not family.starts_at_location:
        return from_origin
    from_zero = replace(from_origin, values=values + origin, origin=0.0)
    with np.errstate(invalid="ignore"):
        gains = np.bincount(owners, from_origin.log_densities() - from_zero.log_densities())
    needed = 0.0
    if from_origin.starts_too_late():
        # It must beat BIC's charge for a parameter, and the chance of which recordings there are.
        needed = max(math.log(len(owners)) / 2, 2 * math.sqrt(len(gains)) * gains.std())
    return from_zero if gains.sum() < needed else from_origin


class Analysis(NamedTuple):
    """The settings of an analysis, and the harm that rounded steps do to it."""

    location: float | str | None
    min_steps: int
    n_resamples: int
    random_state: Seed
    n_jobs: int | None
    harm: str

    def table(
        self,
        steps: TrialValues,
        y: ArrayLike | None,
        blanks: list[Row],
        fill: Callable[[Trial, list[Row]], None],
    ) -> pd.DataFrame:
        """Give each trial these rows, and let `fill` complete them as far as it finds fits."""
        if isinstance(self.location, str) and self.location != "auto":
            raise ValueError(f"location must be 'auto', None or a number; got {self.location!r}.")
        given = None if isinstance(self.location, str) else self.location
        check_options(given, self.min_steps)
        check_consistent_length(steps, y)
        trials, sizes = np.arange(len(steps)), np.diff(steps.offsets)
        seeds = generator(self.random_state).integers(2**63, size=len(steps))
        rows = [[{"trial": number} | blank for blank in blanks] for number in trials]
        coarse = np.zeros(len(steps), bool)

        def analyse(number: int) -> None:
            members, rng = steps.membership[number], np.random.default_rng(seeds[number])
            trial = Trial(steps[number], members.repeat(sizes[members]), rng)
            coarse[number] = _is_coarse(np.sort(excesses_of(trial.steps, given, self.min_steps)[0]))
            fill(trial, rows[number])

        warn_of_failures(each_trial(analyse, steps, trials, 50 + self.n_resamples, self.n_jobs))
        warn_of_trials(
            "rounded_steps",
            coarse,
            "many steps are tied, as when they or the positions are rounded. The fits take them as "
            f"continuous, so {self.harm}. Use unrounded data, or add uniform noise one rounding "
            "step wide.",
        )
        table = pd.DataFrame([row for of_trial in rows for row in of_trial])
        if y is not None:
            table.insert(1, "observer", np.asarray(y).repeat(len(blanks)))
        return table


def _is_coarse(ordered: Floats) -> bool:
    """Tell whether sorted values tie so often that a continuous likelihood misleads."""
    n, rises = len(ordered), np.flatnonzero(np.diff(ordered) > _SAME * ordered[1:])
    sizes = np.diff(rises, prepend=-1, append=n - 1).astype(float)
    chance_of_tie = sizes @ (sizes - 1) / (n * (n - 1))
    return bool(n * chance_of_tie**2 > _MOST_HARM)
