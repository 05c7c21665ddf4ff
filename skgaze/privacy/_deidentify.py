"""The step that replaces one person's gaze by gaze that is nobody's."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base import RaggedTransformer, change_recordings
from .._pickling import Versioned
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import tally, warn
from ..containers import Recordings, Trials, degrees_per_unit, offsets_from
from ..events import event_table
from ._crowds import CROWD, dominates, kept_columns, mixed, pools_of
from ._outlines import (
    ASSUMED_RATE,
    BLURS,
    STRETCH_MS,
    Floats,
    Indices,
    Mask,
    Outline,
    blurred,
    drawn,
    outline,
)

STRENGTHS = ("mixed", *BLURS)
_ASSUMED_PX_PER_DEG = 35.0
_ASSUMED_SIZE_PX = (1600.0, 900.0)
# How far from zero nine tenths of the positions reach, in at least one of a person's recordings.
_EXTENTS = {"px": (45, np.inf), "deg": (0, 360), "normalized": (0, 2)}
_KINDS = ("saccade", "fixation", "blink")
_NOTABLE_TRAVEL = 0.2
_NOTABLE_STEP_DEG = 0.35  # The median step of white noise of 0.2 degrees.
_TROUBLES = {
    "empty": "no fixation was found, so all samples become lost ones",
    "noisy": "the noise is so large that small saccades are missed, and protected gaze lacks them",
    "travel": (
        f"gaze travels without a detected saccade for over {_NOTABLE_TRAVEL:.0%} of the time, as "
        "in smooth pursuit or heavy noise. There the protected gaze only joins the mean "
        f"positions of every {STRETCH_MS:.0f} ms"
    ),
}


class Deidentifier(Versioned, RaggedTransformer):
    """Keep where a group looked and for how long, and hide whose gaze it was.

    Each recording is reduced to its fixations' centres, the times of its saccades, and its blinks.
    By default, runs of about three fixations are then dealt at random among the people who saw the
    same stimulus, at about the same moment, so that no trace is one person's. New gaze is drawn on
    a regular clock, with synthetic saccades and noise. No raw sample or timestamp passes through.

    Totals for a group stay right, and measures of individuals mean nothing. Someone who holds a
    person's raw recording can still tell that they took part. `assess_protection` measures the
    risk.

    Parameters
    ----------
    strength : {"mixed", "light", "standard", "strong"}, default="mixed"
        ``"mixed"`` deals the fixations. Where fewer than five people share a stimulus and group,
        it falls back to ``"strong"``, with a warning. The others leave each trace one person's,
        and many people can still be named. ``"light"`` moves nothing. ``"standard"`` shifts
        fixations by about 0.2° and saccades by about 20 ms. ``"strong"`` shifts fixations by about
        1°, and replaces the timing of saccades and blinks.
    keep : str or list of str, default=()
        Metadata columns whose groups are not mixed with each other, such as patients and controls.
    detector : str or callable, default="adaptive"
        As for `event_table`.
    random_state : int, RandomState, Generator or None, default=None
        Leave it at None for data that is to be shared: whoever can repeat the random draws can
        undo them. None does not use NumPy's global seed.

    See Also
    --------
    assess_protection : Measure the risk and the usefulness of each strength.
    skgaze.reports.write_protected : Write protected files, with codes in place of the labels.

    Examples
    --------
    >>> import skgaze as sg
    >>> raw = sg.datasets.simulate_observers(5, 2, random_state=0)
    >>> protected = sg.Deidentifier().fit_transform(raw)
    >>> protected.metadata.equals(raw.metadata), protected[0].time[:3].tolist()
    (True, [0.0, 4.0, 8.0])
    """

    def __init__(
        self,
        strength: str = "mixed",
        *,
        keep: str | Sequence[str] = (),
        detector: Any = "adaptive",
        random_state: Seed = None,
    ) -> None:
        self.strength = strength
        self.keep = keep
        self.detector = detector
        self.random_state = random_state

    def transform(self, X: Any) -> Recordings | Trials:
        """Protect each recording once.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Gaze samples. Without the screen's geometry a usual one is assumed, with a warning.

        Returns
        -------
        Trials or Recordings
            The same unit and metadata, names included, but for the sampling rate, which is the
            whole number of Hz that is usual for the stimulus. Time starts at zero, and event labels
            are dropped. The result for a store still refers to the raw samples, so share its
            files and never its pickle.
        """
        settings = self.get_params(deep=False)
        return change_recordings(X, lambda recordings: protect(recordings, **settings)[0])


def check_strength(name: str) -> None:
    """Refuse an unknown strength."""
    if not isinstance(name, str) or name not in STRENGTHS:
        raise ValueError(f"strength must be one of {', '.join(STRENGTHS)}; got {name!r}.")


def protect(
    recordings: Recordings,
    *,
    strength: str,
    keep: str | Iterable[str],
    detector: Any,
    random_state: Seed = None,
) -> tuple[Recordings, Mask]:
    """Do the work of `Deidentifier`, and tell which of the recordings are mixed."""
    check_strength(strength)
    metadata = recordings.metadata
    keep = kept_columns(metadata, keep)
    _check_unit(recordings)
    unseeded = random_state is None
    seed = secrets.randbits(128) if unseeded else int(generator(random_state).integers(2**63))
    paths = np.concatenate(recordings.map_chunks(partial(_outline_all, detector)))
    has_gaze = np.array([len(path.places) > 0 for path in paths], bool)
    pools, is_mixed = pools_of(metadata, keep, has_gaze), np.zeros(len(paths), bool)
    if strength == "mixed":
        is_mixed = _mix(paths, pools, metadata, keep, np.random.default_rng(seed))
    draw = partial(draw_all, "strong" if strength == "mixed" else strength, seed)
    rates = _shared_rates(recordings.sampling_rates, pools)
    return recordings.apply(draw, paths, is_mixed, rates, reshapes=True), is_mixed


def _check_unit(recordings: Recordings) -> None:
    """Refuse a unit that the numbers belie, since gaze would be moved too far or too little."""
    extents = pd.Series(np.concatenate(recordings.map_chunks(_extents)))
    extents = extents.set_axis(recordings.metadata["observer"]).dropna()
    fits = extents.between(*_EXTENTS[recordings.unit]).groupby(level=0, observed=True)
    if len(odd := extents[~fits.transform("any")]):
        raise ValueError(
            f"The positions of {listing(odd.index.unique())} are taken as {recordings.unit}, but "
            f"nine tenths lie within {odd.median():.3g} of zero, so that cannot be their unit. "
            "Protection would move them by the wrong amount. Read them with unit= set to theirs."
        )
    if degrees_per_unit(recordings.unit, recordings.screen) is None:
        warn(
            "assumed_geometry",
            f"The screen's geometry is unknown, so protection assumes {_ASSUMED_PX_PER_DEG:g} "
            "pixels to a degree. Give the screen's size and distance for the intended result.",
        )


def _extents(chunk: Recordings) -> Floats:
    extents = np.full(len(chunk), np.nan)
    for row, recording in enumerate(chunk):
        reach = np.maximum(np.abs(recording.x), np.abs(recording.y))
        if len(reach := reach[reach > 0]):  # Some trackers write a lost sample as zero.
            extents[row] = np.quantile(reach, 0.9)
    return extents


def _outline_all(detector: Any, chunk: Recordings) -> NDArray[np.object_]:
    table = event_table(chunk, detector)
    spans, kinds = table[["first_sample", "last_sample"]].to_numpy(), table["event"].to_numpy()
    bounds = np.searchsorted(table["recording"], np.arange(len(chunk) + 1))
    paths, troubles = np.empty(len(chunk), object), np.empty(len(chunk), object)
    for row, recording in enumerate(in_degrees(chunk)):
        rows = slice(bounds[row], bounds[row + 1])
        paths[row] = outline(recording, {kind: spans[rows][kinds[rows] == kind] for kind in _KINDS})
        troubles[row] = _trouble(paths[row], recording.positions)
    for trouble in _TROUBLES:
        observers = chunk.metadata["observer"][troubles == trouble].tolist()
        tally(f"{trouble}_outline", _describe, len(observers), len(chunk), trouble, observers)
    return paths


def _trouble(path: Outline, degrees: Floats) -> str | None:
    if not len(path.places):
        return None if np.isnan(degrees).all() else "empty"
    if path.travel_ms > _NOTABLE_TRAVEL * path.duration:
        return "travel"
    steps = np.hypot(*np.diff(degrees[~np.isnan(degrees[:, 0])], axis=0).T)
    return "noisy" if np.median(steps) > _NOTABLE_STEP_DEG else None


def _describe(count: int, total: int, trouble: str, observers: list[Any]) -> str:
    return (
        f"In {count:,} of {counted(total, 'recording')} (of {listing(dict.fromkeys(observers))}), "
        f"{_TROUBLES[trouble]}."
    )


def _mix(
    paths: NDArray[Any],
    pools: list[Indices],
    metadata: pd.DataFrame,
    keep: list[str],
    rng: np.random.Generator,
) -> Mask:
    """Replace each pool's outlines by mixed ones, and say where that is not enough."""
    is_mixed, dominant = np.zeros(len(paths), bool), np.zeros(len(paths), bool)
    for rows in pools:
        people = metadata["observer"].iloc[rows]
        is_mixed[rows], dominant[rows] = True, dominates(list(paths[rows]), people)
        for row in rows[dominant[rows]]:
            paths[row] = blurred(paths[row], BLURS["strong"], rng)
        paths[rows] = mixed(list(paths[rows]), people, rng)
    if dominant.any():
        where = stimuli_and_groups(metadata[dominant], keep)
        warn(
            "dominant_observer",
            f"One person gives so much of the gaze on {where} that mixing would not hide them. "
            "Their fixations there first get the strength 'strong'.",
        )
    if not is_mixed.all():
        where = stimuli_and_groups(metadata[~is_mixed], keep)
        warn(
            "too_few_to_mix",
            f"Fewer than {CROWD} people have gaze on {where}. So "
            f"{(~is_mixed).sum():,} of {counted(len(paths), 'recording')} cannot be mixed, and get "
            "the strength 'strong': each stays one person's, with fixations moved by about 1°.",
        )
    return is_mixed


def stimuli_and_groups(labels: pd.DataFrame, keep: Sequence[str], limit: int = 8) -> str:
    """List the stimuli of these recordings, each with its groups."""
    groups = [name for name in keep if name != "stimulus"]
    places = []
    for stimulus, *values in labels[["stimulus", *groups]].drop_duplicates().to_numpy(object):
        group = ", ".join(f"{name} {value}" for name, value in zip(groups, values, strict=True))
        places.append(f"{str(stimulus)!r} ({group})" if groups else repr(str(stimulus)))
    return listing(sorted(places), limit)


def _shared_rates(rates: Floats, pools: list[Indices]) -> Floats:
    """Give each recording its pool's usual rate, or else the data's: its own would name it."""
    shared = np.full(len(rates), np.nan)
    for rows in (np.arange(len(rates)), *pools):
        if len(known := rates[rows][~np.isnan(rates[rows])]):
            shared[rows] = max(np.round(np.quantile(known, 0.5, method="higher")), 1)
    return shared


def draw_all(
    strength: str, seed: int, chunk: Recordings, paths: NDArray[Any], is_mixed: Mask, rates: Floats
) -> Recordings:
    """Draw each outline, and first blur those that are still one person's."""
    blur, parts = BLURS[strength], []
    for row, recording in enumerate(chunk):
        # Each recording gets its own random numbers, whatever others come with it.
        digest = hashlib.blake2b(recording.positions.tobytes() + paths[row].bounds.tobytes())
        rng = np.random.default_rng([seed, int.from_bytes(digest.digest()[:16])])
        path = paths[row] if is_mixed[row] else blurred(paths[row], blur, rng)
        rate = float(np.nan_to_num(rates[row], nan=ASSUMED_RATE))
        # A style of its own would only tell one mixed trace from another.
        parts.append(drawn(path, rate, blur.disguised and not is_mixed[row], rng))
    return Recordings(
        _from_degrees(np.concatenate([np.empty((0, 2)), *parts]), chunk),
        None,
        offsets_from([len(part) for part in parts]),
        chunk.metadata.assign(sampling_rate=rates),
        unit=chunk.unit,
        screen=chunk.screen,
    )


def in_degrees(chunk: Recordings) -> Recordings:
    """Convert to degrees, as on a usual desktop screen if the geometry is unknown."""
    scale = _assumed_scale(chunk)
    if scale is None:
        return chunk.to_unit("deg")
    return chunk.replace(positions=chunk.positions * scale, unit="deg")


def _from_degrees(degrees: Floats, chunk: Recordings) -> Floats:
    scale = _assumed_scale(chunk)
    if scale is not None:
        return degrees / scale
    return degrees if chunk.screen is None else chunk.screen.convert(degrees, "deg", chunk.unit)


def _assumed_scale(chunk: Recordings) -> Floats | None:
    screen = chunk.screen
    if degrees_per_unit(chunk.unit, screen) is not None:
        return None
    size = np.array(_ASSUMED_SIZE_PX) if screen is None else screen.size_px
    return (size if chunk.unit == "normalized" else np.ones(2)) / _ASSUMED_PX_PER_DEG
