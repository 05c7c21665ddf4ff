"""Steps in groups: the container, the saccade around each step, and the built-in groupings."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._checks import check_number
from .._text import counted
from ..containers import (
    Membership,
    Recordings,
    Screen,
    TrialValues,
    connected_samples,
    equal_axes,
    offsets_from,
    ranges,
)
from ..plugins import hookimpl
from ..preprocessing import ASSUMED_RATE, has_azimuth, the_short_way
from ._likelihood import Floats
from ._metrics import call_plugin

Indices = NDArray[np.intp]
Key = tuple[tuple[str, str], ...]  # A group, as pairs of a grouping and its label.

_EDGE_SHARE = 0.2  # Of the peak velocity. Set by tests/benchmarks/chain.py.
_EDGE_REACH_MS = 8.0  # How far outside the kept samples an edge is looked for, at the least.
_SMOOTHING_MS = 5.0  # On a fast tracker, a single step is too noisy to place an edge.


class GroupedSteps(TrialValues):
    """Step lengths that know their groups; `StepLengths` gives them if it has ``by``.

    The fitters and `StepQuantiles` describe each group. An integer index, and everything else
    that takes steps, sees all of a trial's steps together: use `group` to pass on one group.

    Parameters
    ----------
    values, offsets, membership, metadata
        As for `TrialValues`.
    labels : DataFrame
        One row for each step, and one categorical column for each grouping.
    combinations : sequence of tuples of str
        Each names the groupings that together split the steps once.

    Examples
    --------
    >>> from skgaze import StepLengths
    >>> steps = StepLengths(by="axis").fit_transform([[[0, 0], [3, 0], [3, 6], [2, 6]]])
    >>> steps.groups
    ('horizontal', 'vertical')
    >>> steps.group("horizontal")[0]
    array([3., 1.])
    """

    def __init__(
        self,
        values: Floats,
        offsets: NDArray[Any],
        membership: Membership,
        metadata: pd.DataFrame | None,
        labels: pd.DataFrame,
        combinations: Sequence[tuple[str, ...]],
    ) -> None:
        super().__init__(values, offsets, membership, metadata)
        self.labels = labels
        self.combinations = tuple(combinations)

    @property
    def groups(self) -> tuple[str, ...]:
        """The names of the groups. A combination joins its labels, as in ``"rise/left"``."""
        return tuple(keys_of(self))

    def group(self, name: str) -> TrialValues:
        """Take the steps of one group.

        Parameters
        ----------
        name : str
            One of `groups`.

        Returns
        -------
        TrialValues
            The same trials, with that group's steps alone.
        """
        keys = keys_of(self)
        if name not in keys:
            raise ValueError(f"There is no group {name!r}. The groups are: {', '.join(keys)}.")
        return split(self, {grouping: [label] for grouping, label in keys[name]})

    def compact(self) -> Self:
        """Drop the steps of the recordings that no trial uses.

        Returns
        -------
        GroupedSteps
            The same trials over a smaller store.
        """
        rows = self._rows().compact()
        if rows.membership is self.membership:
            return self
        labels = self.labels.take(rows.values).reset_index(drop=True)
        parts = rows.offsets, rows.membership, rows.metadata, labels, self.combinations
        return type(self)(self.values[rows.values], *parts)

    def to_frame(self) -> pd.DataFrame:
        """Make a tidy table with one row for each step of each trial.

        Returns
        -------
        DataFrame
            As `TrialValues.to_frame`, with a column of labels for each grouping.
        """
        table = self._rows().to_frame()
        rows = table.pop("value").to_numpy()
        table = table.rename(columns={name: f"recording_{name}" for name in self.labels})
        labels = self.labels.take(rows).reset_index(drop=True)
        return table.join(labels).assign(value=self.values[rows])

    def __repr__(self) -> str:
        return (
            f"<GroupedSteps: {counted(len(self), 'trial')} in {counted(len(self.groups), 'group')}>"
        )

    def _rows(self) -> TrialValues:
        rows = np.arange(len(self.values))
        return TrialValues(rows, self.offsets, self.membership, self.metadata)


def keys_of(steps: GroupedSteps) -> dict[str, Key]:
    """Name each group by its labels, and by its groupings too if two would share a name."""
    pairs = {
        grouping: [(str(grouping), label) for label in column.cat.categories]
        for grouping, column in steps.labels.items()
    }
    keys = [key for names in steps.combinations for key in product(*map(pairs.__getitem__, names))]
    named = {"/".join(label for _, label in key): key for key in keys}
    return named if len(named) == len(keys) else {"/".join(map("=".join, key)): key for key in keys}


def split(steps: GroupedSteps, labels: dict[str, list[str]]) -> TrialValues:
    """Give one row for each trial and each combination of these labels, trial by trial."""
    n_recordings, trials = len(steps.offsets) - 1, steps.membership
    # A cell holds one group's steps in one recording.
    cells, n_groups = np.arange(n_recordings).repeat(np.diff(steps.offsets)), 1
    for grouping, wanted in labels.items():
        column = steps.labels[grouping].cat
        codes = pd.Index(wanted).get_indexer(column.categories)[column.codes]
        cells = np.where((cells < 0) | (codes < 0), -1, cells * len(wanted) + codes)
        n_groups *= len(wanted)
    bounds = np.bincount(cells + 1, minlength=n_recordings * n_groups + 1).cumsum()
    values = steps.values[np.argsort(cells, kind="stable")[bounds[0] :]]
    if n_groups == 1:
        return TrialValues(values, bounds - bounds[0], trials, steps.metadata)
    sizes = trials.sizes.repeat(n_groups)
    recordings = trials.indices[ranges(trials.indptr[:-1].repeat(n_groups), sizes)]
    indices = recordings * n_groups + np.tile(np.arange(n_groups), len(trials)).repeat(sizes)
    return TrialValues(values, bounds - bounds[0], Membership(offsets_from(sizes), indices))


def step_ends(
    recordings: Recordings, starts: Indices, stops: Indices | None = None
) -> tuple[Floats, Floats]:
    """Give the positions at both ends, by default of one step. Azimuth takes the short way."""
    start = recordings.positions.take(starts, axis=0)
    end = recordings.positions.take(starts + 1 if stops is None else stops, axis=0)
    wraps = has_azimuth(recordings.unit, recordings.screen)
    return start, the_short_way(start, end) if wraps else end


def kept_steps(recordings: Recordings, connected: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell which of the connected pairs of samples were both kept."""
    kept = recordings.kept
    return connected if kept is None else connected & kept[:-1] & kept[1:]


class _Windows(NamedTuple):
    """The steps in and around each saccade, end to end."""

    starts: Indices  # The sample that each step starts from.
    saccade: Indices  # The saccade of each step.
    first: Indices  # Each saccade's first and last place in those two.
    last: Indices
    interval_ms: Floats  # Of each saccade.


def steps_of_saccades(
    recordings: Recordings, max_gap_ms: float | None, before_ms: float, after_ms: float
) -> tuple[Indices, pd.DataFrame]:
    """Find the kept steps and those in the margins, and describe the saccade of each."""
    connected = connected_samples(recordings, max_gap_ms)
    kept = kept_steps(recordings, connected)
    windows = _windows(recordings, connected, kept, before_ms, after_ms)
    saccade, is_kept = windows.saccade, kept[windows.starts]
    start, end = step_ends(recordings, windows.starts)
    dx, dy = ((end - start) * equal_axes(recordings.unit, recordings.screen)).T
    across, down = (np.bincount(saccade, part * is_kept) for part in (dx, dy))
    direction = np.arctan2(down, across)
    advance = dx * np.cos(direction)[saccade] + dy * np.sin(direction)[saccade]
    onset, offset = _edges(_smoothed(advance, windows), is_kept, windows)
    middle = np.arange(len(saccade)) - windows.first[saccade] + 0.5
    time_ms = (middle - onset[saccade]) * windows.interval_ms[saccade]
    duration_ms = ((offset - onset) * windows.interval_ms)[saccade]
    leads_in = (-before_ms <= time_ms) & (time_ms < duration_ms + after_ms)
    rows = np.flatnonzero(is_kept | leads_in if before_ms or after_ms else is_kept)
    columns = {
        "direction": direction[saccade[rows]],
        "amplitude": np.hypot(across, down)[saccade[rows]],
        "duration_ms": duration_ms[rows],
        "time_ms": time_ms[rows],
        "advance": advance[rows],
    }
    return windows.starts[rows], pd.DataFrame(columns, copy=False)


def _windows(
    recordings: Recordings,
    connected: NDArray[np.bool_],
    kept: NDArray[np.bool_],
    before_ms: float,
    after_ms: float,
) -> _Windows:
    """Widen each run of kept steps, but never across a loss or into another saccade's window."""
    starts, stops = _saccades(recordings, connected, kept)
    rates = recordings.sampling_rates[np.searchsorted(recordings.offsets, starts, "right") - 1]
    interval_ms = 1000 / np.nan_to_num(rates, nan=ASSUMED_RATE)
    before, after = (
        np.ceil((margin + _EDGE_REACH_MS) / interval_ms - 0.1).astype(int)
        for margin in (before_ms, after_ms)
    )
    breaks = np.r_[-1, np.flatnonzero(~connected), len(connected)]
    next_break = np.searchsorted(breaks, starts)
    stops = np.minimum.reduce([stops + after, breaks[next_break], np.r_[starts, len(kept)][1:]])
    starts = np.maximum.reduce([starts - before, breaks[next_break - 1] + 1, np.r_[0, stops][:-1]])
    sizes = stops - starts
    bounds, saccade = offsets_from(sizes), np.arange(len(sizes)).repeat(sizes)
    return _Windows(ranges(starts, sizes), saccade, bounds[:-1], bounds[1:] - 1, interval_ms)


def _saccades(
    recordings: Recordings, connected: NDArray[np.bool_], kept: NDArray[np.bool_]
) -> tuple[Indices, Indices]:
    """Bound the runs of kept steps. Where nothing was removed, each step stands alone."""
    n_removed = np.diff(np.searchsorted(np.flatnonzero(connected & ~kept), recordings.offsets))
    alone = (n_removed == 0).repeat(np.diff(recordings.offsets))[:-1]
    padded = np.r_[False, kept, False]
    starts, lasts = (
        np.flatnonzero(kept & (alone | ~beside)) for beside in (padded[:-2], padded[2:])
    )
    return starts, lasts + 1


def _smoothed(values: Floats, windows: _Windows) -> Floats:
    reach = np.rint((_SMOOTHING_MS / windows.interval_ms - 1) / 2).clip(0).astype(int)
    if not reach.any():
        return values
    place, reach = np.arange(len(values)), reach[windows.saccade]
    low = np.maximum(place - reach, windows.first[windows.saccade])
    high = np.minimum(place + reach, windows.last[windows.saccade]) + 1
    sums = np.add.reduceat(np.r_[values, 0], np.column_stack([low, high]).ravel())[::2]
    return sums / (high - low)


def _edges(velocity: Floats, is_kept: NDArray[np.bool_], windows: _Windows) -> list[Floats]:
    """Give onset and offset, in intervals from each window's start.

    They are where the velocity along the saccade passes a share of its peak. Placed between the
    samples, they depend little on the detector and the rate.
    """
    saccade, first, last = windows.saccade, windows.first, windows.last
    peak = np.maximum.reduceat(np.where(is_kept, velocity, -np.inf), first)
    # Rounding must not choose among equal steps, or the unit would matter.
    tops = np.flatnonzero(is_kept & (velocity >= (peak - 1e-9 * abs(peak))[saccade]))
    top = tops[np.searchsorted(tops, first)]
    limit = np.minimum((_EDGE_SHARE - 1e-9) * peak, velocity[top])
    slow = np.r_[-1, np.flatnonzero(velocity < limit[saccade]), len(velocity)]
    after_top = np.searchsorted(slow, top)
    edges: list[Any] = []
    for outer, end, inward in ((slow[after_top - 1], first, 1), (slow[after_top], last, -1)):
        edge = end + 0.5 - inward / 2  # If it is fast up to the window's end.
        found = np.flatnonzero(inward * (outer - end) >= 0)
        outside, inside = velocity[outer[found]], velocity[outer[found] + inward]
        edge[found] = outer[found] + 0.5 + inward * (limit[found] - outside) / (inside - outside)
        edges.append(edge - first)
    return edges


class SaccadePhases(BaseEstimator):
    """Group steps by their time in the saccade: the tunable ``"phase"``.

    A saccade lasts while the velocity along it is above a fifth of its peak. Its thirds are the
    ``rise``, the ``peak`` and the ``fall``. The ``onset`` comes just before them, and the spans
    ``wobble1``, ``wobble2`` and so on follow while the eye settles. These two may lie outside the
    kept samples. A step counts where its middle falls, and steps in no phase are left out.

    Parameters
    ----------
    onset_ms : float, default=4
        The length of the onset.
    wobble_ms : sequence of float, default=(6, 12, 18, 24, 32)
        When each span of the wobble ends, counted from the saccade's end. Later steps belong to
        the fixation, and mostly hold the tracker's noise.

    See Also
    --------
    StepLengths : The step that applies a grouping.

    Examples
    --------
    >>> import skgaze as sg
    >>> gaze = sg.FixationRemover().transform(sg.datasets.simulate_observers(1, 1))
    >>> sg.StepLengths(by=sg.SaccadePhases(wobble_ms=[8, 16])).transform(gaze).groups
    ('onset', 'rise', 'peak', 'fall', 'wobble1', 'wobble2')
    """

    def __init__(
        self, onset_ms: float = 4, wobble_ms: Sequence[float] = (6, 12, 18, 24, 32)
    ) -> None:
        self.onset_ms = onset_ms
        self.wobble_ms = wobble_ms

    @property
    def margins_ms(self) -> tuple[float, float]:
        """How long before and after a saccade this grouping takes steps."""
        check_number(self.onset_ms, "onset_ms", 0, np.inf)
        return self.onset_ms, max(_rising(self.wobble_ms, "wobble_ms"), default=0)

    def __call__(self, start: Floats, end: Floats, saccade: pd.DataFrame) -> pd.Categorical:
        """Label steps.

        Parameters
        ----------
        start, end : ndarray of shape (n, 2)
            The ends of each step.
        saccade : DataFrame
            Each step's ``time_ms`` from the start of its saccade, and that one's ``duration_ms``.

        Returns
        -------
        Categorical of shape (n,)
            The phases, missing for a step that is in none.
        """
        time, duration = saccade["time_ms"].to_numpy(), saccade["duration_ms"].to_numpy()
        wobbles = [f"wobble{i}" for i in range(1, len(self.wobble_ms) + 1)]
        codes = sum(time >= duration * thirds / 3 for thirds in range(4))
        codes += np.searchsorted(self.wobble_ms, time - duration, "right")
        codes[(time < -self.onset_ms) | (codes == 4 + len(wobbles))] = -1
        return _labelled(codes, "onset", "rise", "peak", "fall", *wobbles)


def saccade_direction(start: Floats, end: Floats, saccade: pd.DataFrame) -> pd.Categorical:
    """Label each step by its saccade's direction. Down is where y grows, as on a screen."""
    return _labelled(_quarter_turns(saccade) % 4, "right", "down", "left", "up")


def saccade_axis(start: Floats, end: Floats, saccade: pd.DataFrame) -> pd.Categorical:
    """Label each step by the axis that its saccade is closer to."""
    return _labelled(_quarter_turns(saccade) % 2, "horizontal", "vertical")


def saccade_duration(
    start: Floats, end: Floats, saccade: pd.DataFrame, limits_ms: Sequence[float] = (20, 32)
) -> pd.Categorical:
    """Label each step by how long its saccade lasts, which tells its size in any unit."""
    if len(_rising(limits_ms, "limits_ms")) != 2:
        raise ValueError(f"limits_ms must be two numbers; got {limits_ms!r}.")
    return _labelled(np.searchsorted(limits_ms, saccade["duration_ms"]), "short", "medium", "long")


def step_course(start: Floats, end: Floats, saccade: pd.DataFrame) -> pd.Categorical:
    """Label each step by whether it goes with its saccade or against it, as in an overshoot."""
    is_back = saccade["advance"] < -1e-9 * saccade["amplitude"]
    return _labelled(is_back.to_numpy(int), "forward", "back")


def _quarter_turns(saccade: pd.DataFrame) -> NDArray[np.int64]:
    # An exact diagonal, which a coarse tracker often gives, must fall on one side in any unit.
    return np.floor(saccade["direction"].to_numpy() / (np.pi / 2) + 0.5 + 1e-9).astype(int)


def _labelled(codes: Any, *labels: str) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object))


def _rising(times: Sequence[float], name: str) -> Sequence[float]:
    if np.ndim(times) != 1 or not (np.diff([0, *times]) > 0).all():
        raise ValueError(f"{name} must be a sequence of rising, positive numbers; got {times!r}.")
    return times


@hookimpl
def skgaze_groupings() -> dict[str, Any]:
    return {
        "phase": SaccadePhases(),
        "direction": saccade_direction,
        "axis": saccade_axis,
        "duration": saccade_duration,
        "course": step_course,
    }


def label_steps(
    grouping: Any,
    start: Floats,
    end: Floats,
    saccade: pd.DataFrame,
    screen: Screen | None,
    unit: str,
    name: str,
) -> pd.Categorical:
    """Call a grouping with what it declares, and give its labels as text."""
    who = f"The grouping {name}"
    labels = call_plugin(grouping, who, start, end, screen, unit, saccade=saccade.copy())
    if np.shape(labels) != (len(start),):
        raise ValueError(
            f"{who} returned values of shape {np.shape(labels)}; it must return one label per "
            f"step, of shape {(len(start),)}."
        )
    labels = pd.Categorical(labels)
    if labels.categories.dtype.kind == "f" and (labels.categories % 1 != 0).any():
        raise ValueError(
            f"{who} returned fractions, such as {labels.categories[-1]:g}. It must return one of "
            "a few labels for each step: cut the numbers into classes, as pandas.cut does."
        )
    return _labelled(labels.codes, *map(str, labels.categories))
