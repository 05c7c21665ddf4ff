"""A fixed speed threshold (I-VT; Salvucci and Goldberg 2000)."""

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording
from ._base import SpeedDetector
from ._velocity import n_steps, step_speeds, trace_of


class IVTDetector(SpeedDetector):
    """Keep both ends of every step that is faster than a fixed speed; named ``"ivt"``.

    It needs positions in degrees, or a screen with its geometry.

    Parameters
    ----------
    threshold : float, default=45.0
        The speed in degrees per second.
    window_ms : float, default=8.0
        The time over which velocity is averaged; 0 uses each step alone.
    max_gap_ms : float, optional
        The longest interval that is not a gap; see `Recording.connected`.
    use_timestamps : bool, default=True
        Take speeds from the timestamps where the rate changes or frames are dropped. Mere jitter
        is never followed. If False, samples always count as evenly spaced.
    wide_angles : bool, default=True
        Measure true angles on a screen whose corners are over 35 degrees from its centre, above
        20 degrees of elevation, and where azimuth wraps. If False, one scale serves everywhere.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    AdaptiveDetector : Thresholds that follow the noise, in any unit.

    References
    ----------
    Salvucci and Goldberg, "Identifying fixations and saccades in eye-tracking protocols", 2000,
    doi:10.1145/355017.355028.

    Examples
    --------
    >>> import skgaze as sg
    >>> positions = [[0, 0], [0, 0], [1, 0], [2, 0], [2, 0]]
    >>> recording = sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=100)[0]
    >>> sg.IVTDetector(threshold=30)(recording)
    array([False,  True,  True,  True, False])
    """

    def __init__(
        self,
        threshold: float = 45.0,
        *,
        window_ms: float = 8.0,
        max_gap_ms: float | None = None,
        use_timestamps: bool = True,
        wide_angles: bool = True,
    ) -> None:
        self.threshold = threshold
        self.window_ms = window_ms
        self.max_gap_ms = max_gap_ms
        self.use_timestamps = use_timestamps
        self.wide_angles = wide_angles

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the fast samples.

        Parameters
        ----------
        recording : Recording
            The samples.

        Returns
        -------
        ndarray of shape (n,)
            True at the samples to keep.
        """
        recording, pace = self._prepare(recording)
        degrees, rate = recording.degrees_per_unit, self._rate(recording)
        if degrees is None:
            raise ValueError(
                "The 'ivt' detector needs degrees. Pass a Screen with width_mm, height_mm and "
                "distance_mm, or use detector='adaptive', which needs no geometry."
            )
        trace = trace_of(recording, pace, degrees * rate)
        fast = step_speeds(trace, n_steps(self.window_ms / 2, rate)) > self.threshold
        mask = np.zeros(len(recording), bool)
        mask[:-1] = fast
        mask[1:] |= fast
        return mask
