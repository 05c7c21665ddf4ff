"""From kept samples to lengths: of each step, in groups or not, or of each saccade."""

from functools import partial
from itertools import chain
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from .._base import RaggedTransformer
from .._pickling import Versioned
from .._text import counted
from .._warnings import held, release, tally, warn
from .._watchers import GazeWatcher
from ..containers import Recordings, Trials, TrialValues, connected_samples, join_runs
from ..events import saccade_spans
from ..plugins import Kind, PluginUser, describe
from ..preprocessing import angle_between
from ._groups import GroupedSteps, Indices, kept_steps, label_steps, step_ends, steps_of_saccades
from ._likelihood import Floats
from ._metrics import euclidean_distance, measure

_STEPS_PER_CALL = 2**18
# A search clones an estimator for each fit, and all these clones warn once between them. What
# they said is kept outside them, so that their pickles and hashes do not change with it.
_SAID_BY_CLONES: WeakKeyDictionary[Any, set[Any]] = WeakKeyDictionary()


class _Lengths(Versioned, GazeWatcher, PluginUser, RaggedTransformer):
    """A step from gaze to lengths by some metric."""

    _kind = "metric"
    metric: Any

    def _fit(self, X: Any) -> None:
        self._fit_plugin()
        self._remember_training(X)

    def transform(self, X: Any) -> TrialValues:
        """Measure the lengths, once for each recording.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The trials, usually from `FixationRemover`.

        Returns
        -------
        TrialValues or GroupedSteps
            Item ``i`` is trial ``i``'s lengths, as a 1-D array.
        """
        metric, trials = self._plugin(), self._as_in_training(X)
        with held() as notes:
            lengths = self._measure(trials, metric)
        said, draw = _SAID_BY_CLONES.get(self, set()), trials.membership.draw
        # The folds of one draw count as the same data.
        new = {(note.cause, draw.token if draw else str(note)): note for note in notes if str(note)}
        release([note for key, note in new.items() if key not in said])
        said.update(new)
        return lengths

    def _measure(self, trials: Trials, metric: Any) -> TrialValues:
        raise NotImplementedError

    def _lengths(self, metric: Any, start: Floats, end: Floats, recordings: Recordings) -> Floats:
        """Call the metric in batches, which bounds the memory that its temporaries take."""
        lengths, name = np.empty(len(start)), describe(self.metric)
        for first in range(0, len(start), _STEPS_PER_CALL):
            batch = slice(first, first + _STEPS_PER_CALL)
            ends = start[batch], end[batch]
            lengths[batch] = measure(metric, *ends, recordings.screen, recordings.unit, name)
        return lengths

    def _defined(self, lengths: Floats, noun: str) -> NDArray[np.bool_]:
        """Tell which lengths are not NaN, and warn of the others."""
        defined = ~np.isnan(lengths)
        n_dropped = int(len(lengths) - np.count_nonzero(defined))
        tally("undefined_lengths", _dropped, n_dropped, len(lengths), noun, describe(self.metric))
        return defined

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        _SAID_BY_CLONES[twin] = _SAID_BY_CLONES.get(self, set())
        return twin


def _dropped(count: int, total: int, noun: str, metric: str) -> str:
    return (
        f"{count:,} of {counted(total, noun)} are dropped: the metric {metric} gives them no "
        "length, as for points outside its range."
    )


class StepLengths(_Lengths):
    """Measure the step between each pair of consecutive kept samples.

    No step crosses a removed fixation, a lost sample, a gap in time, or the boundary between
    two recordings. Without a `FixationRemover` before it, all samples count as kept. Steps
    depend on the sampling rate, so put a `Resampler` first if that varies.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        A name from `list_plugins`, or ``(start, end) -> lengths`` on arrays of shape ``(n, 2)``.
        A metric that declares ``screen`` receives it, with positions in its pixels; one that
        also declares ``unit`` receives the positions as they are. Steps of length NaN are
        dropped and counted in a warning. Its parameters are tunable as ``metric__<name>``.
    by : str, callable, or a sequence of them, optional
        Split the steps into groups, which the fitters then fit one by one:

        - ``"phase"``: the time in the saccade, from its onset to the wobble after it. It adds
          the steps just outside the kept samples; see `SaccadePhases`.
        - ``"direction"``, ``"axis"``, ``"duration"``: those of the step's saccade.
        - ``"course"``: whether the step goes forward with its saccade, or back.
        - Another name from `list_plugins`, or a callable as for `register_grouping`.

        A sequence, such as ``("phase", "direction")``, gives a group for each combination of
        labels. A sequence of such sequences splits the steps by each in turn. Where no fixation
        was removed, each step counts as a saccade of its own.
    max_gap_ms : float, optional
        The longest interval that a step may span. By default 25 ms or three sampling
        intervals, whichever is longer.

    Attributes
    ----------
    metric_ : callable
        The metric that the name stood for at ``fit``.
    groupings_ : dict
        The same for each name in `by`.

    See Also
    --------
    FixationRemover : Chooses the samples between which steps count.
    GPDFitter : Fits the steps of each trial.

    References
    ----------
    Reiner Lenz, "Saccadic Eye Movements and the Generalized Pareto Distribution",
    arXiv:1406.6201, 2014.

    Examples
    --------
    >>> from skgaze import StepLengths
    >>> StepLengths().fit_transform([[[0, 0], [3, 4], [3, 6]]])[0]
    array([5., 2.])
    >>> StepLengths(by="direction").fit_transform([[[0, 0], [3, 4], [1, 4]]]).group("left")[0]
    array([2.])
    """

    _further_plugins: ClassVar[dict[str, Kind]] = {"by": "grouping", "groupings_": "grouping"}

    def __init__(
        self, metric: Any = "euclidean", *, by: Any = None, max_gap_ms: float | None = None
    ) -> None:
        self.metric = metric
        self.by = by
        self.max_gap_ms = max_gap_ms

    def _feature_names(self) -> list[str]:
        return ["step_length"]

    def _fit(self, X: Any) -> None:
        super()._fit(X)
        names = (choice for choice in chain(*_combinations(self.by)) if isinstance(choice, str))
        self.groupings_ = {name: self._look_up("grouping", name) for name in names}

    def _groupings(self) -> tuple[dict[str, Any], list[tuple[str, ...]]]:
        """Give the groupings by name, and the combinations of those names."""
        groupings: dict[str, Any] = {}
        bound, combinations = getattr(self, "groupings_", {}), []
        for choices in _combinations(self.by):
            names = []
            for choice in choices:
                if isinstance(choice, str):
                    name, grouping = choice, bound.get(choice) or self._look_up("grouping", choice)
                else:
                    name = getattr(choice, "__name__", type(choice).__name__)
                    name += str(len(groupings)) if name in groupings else ""
                    grouping = self._look_up("grouping", choice)
                groupings[name] = grouping
                names.append(name)
            combinations.append(tuple(dict.fromkeys(names)))
        return groupings, list(dict.fromkeys(combinations))

    def _measure(self, trials: Trials, metric: Any) -> TrialValues:
        recordings, (groupings, combinations) = trials.recordings, self._groupings()
        if not groupings:
            steps = recordings.collect(partial(self._plain_steps, metric))
            return TrialValues(*steps, trials.membership, trials.metadata)
        chunks = recordings.map_chunks(partial(self._grouped_steps, metric, groupings))
        labels = {
            name: union_categoricals([part[name] for _, part in chunks]) for name in groupings
        }
        if unused := [key for key, column in labels.items() if not len(column.categories)]:
            raise ValueError(
                f"The grouping {unused[0]} gave no label to any step. Check it with "
                "skgaze.testing.check_grouping, and check that the detector keeps samples."
            )
        values, offsets = join_runs(steps for steps, _ in chunks)
        return GroupedSteps(
            values, offsets, trials.membership, trials.metadata, pd.DataFrame(labels), combinations
        )

    def _plain_steps(self, metric: Any, recordings: Recordings) -> tuple[Floats, Indices]:
        connected = connected_samples(recordings, self.max_gap_ms)
        starts = np.flatnonzero(kept_steps(recordings, connected))
        lengths = self._lengths(metric, *step_ends(recordings, starts), recordings)
        defined = self._defined(lengths, "step")
        return lengths[defined], np.searchsorted(starts[defined], recordings.offsets)

    def _grouped_steps(
        self, metric: Any, groupings: dict[str, Any], recordings: Recordings
    ) -> tuple[tuple[Floats, Indices], dict[str, pd.Categorical]]:
        margins = [getattr(grouping, "margins_ms", (0, 0)) for grouping in groupings.values()]
        if np.any(margins) and recordings.kept is None:
            warn(
                "no_saccades_marked",
                "No saccades are marked in this gaze, so each step counts as a saccade of its own "
                "and the phases mean nothing. Put a FixationRemover before StepLengths.",
            )
        starts, saccade = steps_of_saccades(recordings, self.max_gap_ms, *np.max(margins, axis=0))
        steps = (*step_ends(recordings, starts), saccade, recordings.screen, recordings.unit)
        labels = {key: label_steps(grouping, *steps, key) for key, grouping in groupings.items()}
        rows = np.flatnonzero(np.all([column.codes >= 0 for column in labels.values()], axis=0))
        lengths = self._lengths(metric, *step_ends(recordings, starts[rows]), recordings)
        defined = self._defined(lengths, "step")
        rows = rows[defined]
        offsets = np.searchsorted(starts[rows], recordings.offsets)
        return (lengths[defined], offsets), {key: column[rows] for key, column in labels.items()}


def _combinations(by: Any) -> list[list[Any]]:
    """Spell `by` out as a list of combinations, each a list of groupings."""
    if not isinstance(by, list | tuple):
        return [] if by is None else [[by]]
    if not any(isinstance(item, list | tuple) for item in by):
        return [list(by)] if by else []
    return [list(item) if isinstance(item, list | tuple) else [item] for item in by if item]


class SaccadeAmplitudes(_Lengths):
    """Measure each saccade from its start to its end, in the place of `StepLengths`.

    A saccade is an unbroken run of samples that a `FixationRemover` kept. Its amplitude hardly
    depends on the sampling rate, as steps do, but a recording has far fewer amplitudes than steps.
    Euclidean amplitudes are in the unit of the positions. In degrees they are the angle between
    the two lines of sight, as in `event_table`.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        As for `StepLengths`.
    max_gap_ms : float, optional
        The longest interval that is not a gap; see `Recording.connected`.
    drop_blinks : bool, default=True
        Leave out the movements that are part of a blink or are cut short, as `event_table` does.
        Pass False to trust labels as they are.

    Attributes
    ----------
    metric_ : callable
        The metric that the name stood for at ``fit``.

    See Also
    --------
    StepLengths : The length from each kept sample to the next.
    event_table : The same saccades, with their times and speeds.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> x = np.r_[np.zeros(40), 1, 3, 5, 7, np.full(40, 8)]
    >>> gaze = sg.Recordings.from_arrays([np.c_[x, 0 * x]], unit="deg", sampling_rate=250)
    >>> sg.SaccadeAmplitudes().fit_transform(sg.FixationRemover().fit_transform(gaze))[0]
    array([8.])
    """

    def __init__(
        self,
        metric: Any = "euclidean",
        *,
        max_gap_ms: float | None = None,
        drop_blinks: bool = True,
    ) -> None:
        self.metric = metric
        self.max_gap_ms = max_gap_ms
        self.drop_blinks = drop_blinks

    def _feature_names(self) -> list[str]:
        return ["amplitude"]

    def _measure(self, trials: Trials, metric: Any) -> TrialValues:
        amplitudes = trials.recordings.collect(partial(self._amplitudes, metric))
        return TrialValues(*amplitudes, trials.membership, trials.metadata)

    def _amplitudes(self, metric: Any, recordings: Recordings) -> tuple[Floats, Indices]:
        spans = [saccade_spans(one, self.max_gap_ms, self.drop_blinks) for one in recordings]
        parts = (
            np.array(one) + first for one, first in zip(spans, recordings.offsets, strict=False)
        )
        starts, stops = np.hstack([np.empty((2, 0), np.intp), *parts])
        start, end = step_ends(recordings, starts, stops)
        if recordings.unit == "deg" and metric is euclidean_distance:
            lengths = angle_between(start, end, recordings.screen)
        else:
            lengths = self._lengths(metric, start, end, recordings)
        defined = self._defined(lengths, "saccade")
        return lengths[defined], np.searchsorted(starts[defined], recordings.offsets)
