"""The step that describes each saccade, also in copies as other trackers would have made them."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..._warnings import silenced
from ...containers import Recording, Recordings, TrialValues, as_trials, degrees_per_unit, join_runs
from ...events import saccades_in_plane
from ...preprocessing import (
    Faults,
    band_limited,
    change_each,
    degrade,
    fingerprint,
    is_wide,
    pace_of,
    resample,
    runs_of,
    unrolled,
)
from ._dynamics import describe_saccades, saccade_feature_names
from ._events import DECIMALS, EventFeatures, Floats, Indices, Mask, events_in, in_degrees

RATE = 250.0  # In Hz: the finest detail that the features use.
_RATE_TOLERANCE = 1.05
_FEWEST_TO_COPY = 100  # So few saccades cannot teach both the people and the trackers.
_MOST_COPIED_SACCADES = 500_000
_USUAL_AMPLITUDE_DEG = 3  # Stands in for the geometry where that is unknown.
_SLOWEST_COPY_HZ = 55
# The ranges of the faults that each kind of tracker has. Successive copies take them in turn.
_TRACKERS = (
    {"noise_deg": (0.08, 0.16)},
    {"smoothing_ms": (8, 24), "noise_deg": (0, 0.02)},
    {"noise_deg": (0.02, 0.08)},
    {"sampling_rate": (_SLOWEST_COPY_HZ, 75), "noise_deg": (0, 0.1)},
    {"colored_noise_deg": (0.03, 0.15), "correlation_ms": (5, 40)},
    {"sampling_rate": (90, 150), "noise_deg": (0, 0.05)},
)
_GAIN_SPREAD = 0.04
_SKEW_SPREAD = 0.02
# Below this rate a saccade has so few samples that the detector's own bounds matter.
_DETECT_AGAIN_BELOW_HZ = 80


class SaccadeFeatures(EventFeatures):
    """Describe the dynamics of each saccade, and the motion just before and after it.

    A saccade is an unbroken run of at least two samples that `FixationRemover` kept. The features
    are defined in time, not in samples. Lengths are in degrees, or in the data's own unit if the
    geometry is unknown. On an ordinary screen the scale at the centre serves everywhere, so that
    an offset in the calibration changes no feature. Recordings faster than 250 Hz are low-pass
    filtered to that rate's bandwidth. Beyond a loss, a gap or the end of a recording the gaze
    counts as still, so every feature is finite.

    Parameters
    ----------
    before_ms : float, default=16
        How far to look before the onset.
    after_ms : float, default=48
        How far to look after the offset, where the eye wobbles.
    n_copies : int, default=0
        How many degraded copies of each recording `fit_transform` describes as well, for
        `PooledClassifier` to train on. Six cover noisy, smoothing and slow trackers once each.
        Fewer than 100 saccades get no copies. Where the copies would hold more than 500,000,
        a random part of them is made. With copies, all rows are in single precision.

    See Also
    --------
    PooledClassifier : Classifies these rows, and pools them into one decision for each trial.
    SaccadeSummary : Turns them into a table with one row for each trial.
    event_table : Lists saccades with their times, amplitudes and speeds.

    Notes
    -----
    The columns, in order:

    - ``direction_*``: cosine and sine of the direction, and of twice the direction.
    - ``log_*``: amplitude, duration (ms), peak and mean speed (per second), peak acceleration and
      deceleration, and path length over amplitude.
    - ``peak_time``: when the speed peaks, as a share of the duration.
    - ``speed_*pct``: the velocity along the saccade over its peak, through the duration.
    - ``bend_*pct``: the distance from the straight line, over the amplitude.
    - ``before_*`` and ``after_*``: the velocity ``along`` and ``across`` the saccade every 4 ms;
      the root of the mean ``motion`` on each axis every 16 ms; and, after it, the shift in ``x``
      and ``y`` every 8 ms.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> rows = sg.SaccadeFeatures().transform(sg.FixationRemover().transform(recordings))
    >>> len(rows), rows[0].shape[1]
    (6, 80)
    >>> rows.names[4:7]
    ('log_amplitude', 'log_duration', 'log_peak_speed')
    """

    def __init__(self, *, before_ms: float = 16, after_ms: float = 48, n_copies: int = 0) -> None:
        self.before_ms = before_ms
        self.after_ms = after_ms
        self.n_copies = n_copies

    def fit_transform(self, X: Any, y: Any = None) -> TrialValues:
        """Fit and transform, and describe the degraded copies too.

        Parameters
        ----------
        X : Trials or Recordings
            The output of `FixationRemover`.
        y : None
            Ignored.

        Returns
        -------
        TrialValues
            As from `transform`, with the rows of the copies in ``copies``.
        """
        check_scalar(self.n_copies, "n_copies", Integral, min_val=0)
        rows = self.fit(X).transform(X)
        if not self.n_copies or len(rows.values) < _FEWEST_TO_COPY:
            return rows
        unit, screen, slowest, fastest = self._training_setup
        # The copies cover slower trackers, and faster ones are filtered to one bandwidth.
        fastest = np.inf if fastest * _RATE_TOLERANCE >= RATE else fastest
        self._training_setup = unit, screen, min(slowest, _SLOWEST_COPY_HZ), fastest
        recordings, degree = as_trials(X).recordings, 1.0
        if degrees_per_unit(recordings.unit, recordings.screen) is None:
            amplitudes = rows.values[:, rows.names.index("log_amplitude")]
            degree = float(np.exp(np.median(amplitudes))) / _USUAL_AMPLITUDE_DEG
        share = _MOST_COPIED_SACCADES / (self.n_copies * len(rows.values))
        chunks = recordings.map_chunks(partial(self._copied_rows, degree, share))
        rows.copies = tuple(join_runs(list(parts)) for parts in zip(*chunks, strict=True))
        return rows

    def _copied_rows(
        self, degree: float, share: float, recordings: Recordings
    ) -> list[tuple[NDArray[Any], Indices]]:
        copies = []
        with silenced():  # The originals have given every warning that is due.
            prepared = _prepared_for_copies(recordings, degree)
            for number in range(self.n_copies):
                copy = _degraded_copy(prepared, number, share)
                copy = copy.replace(positions=copy.positions * degree)
                copies.append(self._rows(copy, is_flat=True))
        return copies

    def _measures_as_it_is(self, gaze: Recordings) -> bool:
        # Converted to the training data's unit, a wide screen's gaze could lose its geometry.
        unit, screen = self._training_setup[:2]
        return degrees_per_unit(unit, screen) is not None and is_wide(gaze.screen)

    def _feature_names(self) -> tuple[str, ...]:
        return saccade_feature_names(*self._margins())

    def _rows(self, recordings: Any, is_flat: bool = False) -> tuple[NDArray[Any], Indices]:
        positions, connected, clock = _end_to_end(recordings, is_flat)
        start, end, samples_per_ms = events_in(recordings, connected, recordings.kept)
        first, last = runs_of(connected)
        run = np.searchsorted(first, start, side="right") - 1
        saccades = start, end, first[run], last[run], samples_per_ms
        points = positions.view(np.complex128)[:, 0]
        rows = np.empty((len(start), len(self._feature_names())))
        describe_saccades(points, clock, saccades, *map(float, self._margins()), rows)
        rows = rows.round(DECIMALS).astype(np.float32 if self.n_copies else float, copy=False)
        return rows, np.searchsorted(start, recordings.offsets)


def _end_to_end(recordings: Recordings, is_flat: bool) -> tuple[Floats, Mask, Floats]:
    """Join the smoothed positions in degrees, which samples a step connects, and the clocks.

    The clock is in ms. It is NaN in even recordings, and empty if all are.
    """
    n_samples, clock = len(recordings.time), np.empty(0)
    positions, connected = np.empty((n_samples, 2)), np.zeros(n_samples, bool)
    for first, recording in zip(recordings.offsets, recordings, strict=False):
        samples, pace = slice(first, first + len(recording)), pace_of(recording)
        flat = recording if is_flat else unrolled(recording)
        too_fine = flat.sampling_rate > RATE * _RATE_TOLERANCE
        smooth = band_limited(flat, RATE) if too_fine else flat.positions
        positions[samples] = in_degrees(smooth, flat)
        connected[first : first + len(pace.connected)] = pace.connected
        if len(pace.clock):
            clock = clock if len(clock) else np.full(n_samples, np.nan)
            clock[samples] = pace.clock
    return positions, connected[:-1], clock


def _prepared_for_copies(recordings: Recordings, degree: float) -> Recordings:
    """Put marked recordings in degrees, at no more than the rate that the features use."""
    flat = map(unrolled, recordings)
    positions = np.concatenate([in_degrees(one.positions, one) for one in flat]) / degree
    recordings = recordings.replace(positions=positions, unit="deg", screen=None)

    def slowed(row: int, recording: Recording) -> Recording:
        too_fast = len(recording) and recording.sampling_rate > RATE * _RATE_TOLERANCE
        return resample(recording, RATE) if too_fast else recording

    return change_each(recordings, slowed)


def _degraded_copy(recordings: Recordings, number: int, share: float) -> Recordings:
    """Make each recording's copy of this number. All but ``share`` of them are left empty."""

    def copy(row: int, recording: Recording) -> Recording:
        # Seeded by the gaze itself, a copy depends neither on order nor on the other recordings.
        rng = np.random.default_rng([fingerprint(recording), number])
        if rng.random() >= share or not len(recording):
            return replace(recording, kept=np.zeros(len(recording), bool))
        degraded = degrade(recording, _draw_faults(number, recording, rng), rng)
        if degraded.sampling_rate < min(_DETECT_AGAIN_BELOW_HZ, recording.sampling_rate):
            return replace(degraded, kept=saccades_in_plane(degraded))
        return degraded

    return change_each(recordings, copy)


def _draw_faults(number: int, recording: Recording, rng: np.random.Generator) -> Faults:
    drawn = {name: rng.uniform(*span) for name, span in _TRACKERS[number % len(_TRACKERS)].items()}
    if math.isnan(recording.sampling_rate):  # The other faults are defined in time.
        drawn = {"noise_deg": drawn.get("noise_deg", 0)}
    gain, vertical_gain = rng.normal(1, _GAIN_SPREAD, 2)
    return Faults(gain=gain, vertical_gain=vertical_gain, skew=rng.normal(0, _SKEW_SPREAD), **drawn)
