"""The named strengths of protection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strength:
    """What is blurred, besides the replacement of saccades and noise.

    Attributes
    ----------
    disguised : bool
        Whether each recording gets a random style of saccades and noise, and its own amount of
        each jitter. What is left of the person is then harder to tell from the style.
    jitter_deg, offset_deg : float
        The standard deviation, on each axis, of the shift of a fixation and of a whole recording.
    gain : float
        That of the logarithm of the factor by which each axis of a recording is stretched.
    jitter_time : float
        How far a saccade may move in time, as a share of the shorter fixation beside it.
    keeps_dropouts : bool
        Whether the losses that are too brief for a blink stay.
    keeps_rhythm : bool
        Whether saccades and blinks come when they did. Otherwise a random clock sets the pace.
    """

    disguised: bool = False
    jitter_deg: float = 0
    offset_deg: float = 0
    gain: float = 0
    jitter_time: float = 0
    keeps_dropouts: bool = True
    keeps_rhythm: bool = True


STRENGTHS = {
    "light": Strength(),
    "standard": Strength(True, 0.12, 0.11, jitter_time=0.28, keeps_dropouts=False),
    "strong": Strength(True, 0.6, 0.6, gain=0.06, keeps_dropouts=False, keeps_rhythm=False),
}


def strength_named(name: str) -> Strength:
    """Look a strength up."""
    if not isinstance(name, str) or name not in STRENGTHS:
        raise ValueError(f"strength must be one of {', '.join(STRENGTHS)}; got {name!r}.")
    return STRENGTHS[name]
