"""The step that describes each saccade."""

from ._base import EventFeatures
from ._dynamics import Floats, describe_saccades, saccade_feature_names
from ._gaze import Events, Gaze


class SaccadeFeatures(EventFeatures):
    """Describe the dynamics of each saccade, and the motion just before and after it.

    A saccade is an unbroken run of at least two samples that `FixationRemover` kept. The features
    are defined in time, not in samples, and none depends on where on the screen the saccade is.
    Lengths are in degrees, by the scale at the screen's centre, or in the data's own unit if the
    geometry is unknown. Recordings faster than 250 Hz are low-pass filtered to that rate's
    bandwidth. Beyond a loss, a gap or the end of a recording the gaze counts as still, so every
    feature is finite.

    Parameters
    ----------
    before_ms : float, default=16
        How far to look before the onset.
    after_ms : float, default=48
        How far to look after the offset, where the eye wobbles.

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

    _smooth = True

    def __init__(self, *, before_ms: float = 16, after_ms: float = 48) -> None:
        self.before_ms = before_ms
        self.after_ms = after_ms

    def _find(self, gaze: Gaze) -> Events:
        return gaze.events(gaze.kept)

    def _names(self) -> tuple[str, ...]:
        return saccade_feature_names(self.before_ms, self.after_ms)

    def _describe(self, events: Events) -> Floats:
        return describe_saccades(events, self.before_ms, self.after_ms)
