"""The step that describes the noise in each fixation."""

from typing import Any

import numpy as np

from ...containers import connected_samples, offsets_from, ranges
from ...preprocessing import unwrapped
from ._events import DECIMALS, EventFeatures, Floats, Indices, events_in, in_degrees

_WINDOW_MS = 100
_FEWEST_STEPS = 3
_TINY = 1e-6  # Keeps the features finite where the gaze stands still.


class FixationNoise(EventFeatures):
    """Describe the noise in fixations, with no sample of a saccade or of the wobble after it.

    Noise mostly reflects the set-up: tracker, light, glasses and posture. So what these features
    achieve shows how much of an accuracy may not be due to the person. A fixation is an unbroken
    run of samples that `FixationRemover` did not keep, less a margin at each end. It gives one
    row for each whole window of 100 ms (three steps at least), so that no row tells how long the
    fixation was. Units are as in `SaccadeFeatures`; nothing is filtered.

    Parameters
    ----------
    before_ms : float, default=20
        The time left out before each saccade or loss.
    after_ms : float, default=80
        The time left out after each saccade or loss.

    See Also
    --------
    SaccadeFeatures : Describes the saccades instead.
    make_noise_pipeline : The identifier that is built on this step.

    Notes
    -----
    The columns describe the steps between samples, less their mean, which is drift or pursuit.
    For each axis they are the logarithms of the root mean square and of the mean size, the
    autocorrelations at lags 1 to 3, and the share of steps that were zero. The last column is the
    correlation between the axes.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> rows = sg.FixationNoise().transform(sg.FixationRemover().transform(recordings))
    >>> rows.names[:4]
    ('log_rms_x', 'log_rms_y', 'log_mean_step_x', 'log_mean_step_y')
    """

    def __init__(self, *, before_ms: float = 20, after_ms: float = 80) -> None:
        self.before_ms = before_ms
        self.after_ms = after_ms

    def _feature_names(self) -> list[str]:
        self._margins()
        no_windows = np.empty(0, np.intp)
        return list(describe_noise(np.empty((0, 2)), no_windows, no_windows))

    def _rows(self, recordings: Any) -> tuple[Floats, Indices]:
        # Noise belongs to the samples and not to their times, so they count as evenly spaced.
        connected = connected_samples(recordings)
        first, last, samples_per_ms = events_in(recordings, connected, ~recordings.kept)
        before, after, length = (
            np.ceil(ms * samples_per_ms).astype(np.intp) for ms in (*self._margins(), _WINDOW_MS)
        )
        length = length.clip(_FEWEST_STEPS)
        counts = (last - first - after - before).clip(0) // length
        sizes = length.repeat(counts)
        starts = (first + after).repeat(counts) + sizes * ranges(np.zeros_like(counts), counts)
        parts = [in_degrees(unwrapped(one).positions, one) for one in recordings]
        columns = describe_noise(np.concatenate([np.empty((0, 2)), *parts]), starts, sizes)
        rows = np.column_stack(list(columns.values())).round(DECIMALS)
        return rows, np.searchsorted(starts, recordings.offsets)


def describe_noise(positions: Floats, starts: Indices, sizes: Indices) -> dict[str, Floats]:
    """Compute the features that `FixationNoise` lists, for windows of so many steps."""
    samples, firsts = ranges(starts, sizes), offsets_from(sizes)[:-1]
    age = samples - starts.repeat(sizes)

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(values, firsts, axis=0) / sizes[:, None]

    raw = positions[samples + 1] - positions[samples]
    steps = raw - mean(raw).repeat(sizes, axis=0)
    power = mean(steps**2) + _TINY**2
    by_axis = {"log_rms": np.log(power) / 2, "log_mean_step": np.log(mean(np.abs(steps)) + _TINY)}
    for lag in (1, 2, 3):
        products = steps * np.roll(steps, lag, axis=0) * (age >= lag)[:, None]
        by_axis[f"autocorrelation{lag}"] = mean(products) / power
    by_axis["zero_share"] = mean((raw == 0).astype(float))
    columns = {
        f"{name}_{axis}": values[:, i]
        for name, values in by_axis.items()
        for i, axis in enumerate("xy")
    }
    covariance = mean(steps.prod(axis=1, keepdims=True))[:, 0]
    return columns | {"correlation_xy": covariance / np.sqrt(power.prod(axis=1))}
