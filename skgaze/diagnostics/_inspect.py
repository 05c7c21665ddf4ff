"""Measure each observer's data, and present it."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from .._text import counted
from ..containers import Recording, Recordings, Screen
from ..events import FixationRemover
from ..exceptions import DataWarning
from ._findings import findings

_FORMATS = {
    "minutes": "{:.1f}",
    "rate_hz": "{:.0f}",
    "lost": "{:.1%}",
    "noise": "{:.3g}",
    "saccades": "{:.0f}",
    "per_second": "{:.2f}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What `inspect_recordings` found. Printing it gives the report.

    Attributes
    ----------
    observers : DataFrame
        One row per observer: ``recordings``, ``stimuli``, ``samples``, ``minutes``, the median
        ``rate_hz``, the share of samples ``lost``, ``noise`` (the median over recordings of the
        median step outside saccades, in `unit`), ``saccades``, and saccades ``per_second`` of
        valid gaze. What cannot be measured is NaN.
    findings : list of str
        What is suspicious.
    unit : str
        The unit of the positions.
    screen : Screen or None
        The display.
    n_stimuli : int
        The number of distinct stimuli.
    formats : dict
        The number of files in each format.
    """

    observers: pd.DataFrame
    findings: list[str]
    unit: str
    screen: Screen | None
    n_stimuli: int
    formats: dict[str, int]

    def to_json(self) -> str:
        """Write all fields as a JSON object.

        Returns
        -------
        str
            The observers are a list of objects, with null for NaN.
        """
        observers = json.loads(self.observers.reset_index().to_json(orient="records"))
        return json.dumps(asdict(self) | {"observers": observers}, indent=2, default=float)

    def __repr__(self) -> str:
        table = self.observers
        files = ", ".join(f"{name} ({counted(n, 'file')})" for name, n in self.formats.items())
        summary = {
            "Format": files,
            "Observers": f"{len(table):,}",
            "Stimuli": f"{self.n_stimuli:,}",
            "Recordings": f"{table['recordings'].sum():,}",
            "Samples": f"{table['samples'].sum():,}",
            "Unit": self.unit,
            "Screen": _describe(self.screen),
        }
        shown = table.drop(columns="samples").reset_index()
        shown = shown.to_string(
            index=False, na_rep="-", formatters={k: v.format for k, v in _FORMATS.items()}
        )
        points = [fill(f"- {text}", 100, subsequent_indent="  ") for text in self.findings]
        return "\n".join(
            [
                *(f"{name:<12}{value}" for name, value in summary.items() if value),
                f"\n{shown}\n",
                f"Noise is the median step outside saccades, in {self.unit}.\n",
                "Suspicious:" if points else "Nothing looks suspicious.",
                *points,
            ]
        )


def inspect_recordings(
    recordings: Recordings, *, detector: Any = "adaptive", formats: Mapping[str, str] | None = None
) -> Inspection:
    """Measure rate, loss, noise and saccades for each observer, and look for signs of trouble.

    Parameters
    ----------
    recordings : Recordings
        The data.
    detector : str or callable, default="adaptive"
        As in `FixationRemover`. If it cannot run on this data, the reason is a finding.
    formats : dict, optional
        Each file's format, from `skgaze.readers.read_with_formats`.

    Returns
    -------
    Inspection
        A table of the observers, and the findings.

    Examples
    --------
    >>> import skgaze as sg
    >>> simulated = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> sg.inspect_recordings(simulated).observers["recordings"].tolist()
    [3, 3]
    """
    if not isinstance(recordings, Recordings) or not len(recordings):
        raise ValueError(f"Pass Recordings, at least one, as from skgaze.read; got {recordings!r}.")
    marked, remarks = _detect(recordings, detector)
    rows = recordings.metadata.assign(
        samples=recordings.n_samples, minutes=recordings.durations_ms / 60_000
    )
    rows[["n_lost", "noise", "saccades"]] = [_measure(recording) for recording in marked]
    rows["valid_seconds"] = (rows["samples"] - rows["n_lost"]) / rows["sampling_rate"]
    groups = rows.groupby("observer", sort=False)
    total = groups[["samples", "minutes", "n_lost", "saccades", "valid_seconds"]].sum(min_count=1)
    observers = pd.DataFrame(
        {
            "recordings": groups.size(),
            "stimuli": groups["stimulus"].nunique(),
            "samples": total["samples"],
            "minutes": total["minutes"],
            "rate_hz": groups["sampling_rate"].quantile(0.5, interpolation="lower"),
            "lost": total["n_lost"] / total["samples"],
            "noise": groups["noise"].median(),
            "saccades": total["saccades"],
            "per_second": total["saccades"] / total["valid_seconds"],
        }
    )
    return Inspection(
        observers,
        [*findings(recordings, observers), *remarks],
        recordings.unit,
        recordings.screen,
        rows["stimulus"].nunique(),
        dict(Counter((formats or {}).values())),
    )


def _detect(recordings: Recordings, detector: Any) -> tuple[Recordings, list[str]]:
    """Mark the saccades, and collect what the detector has to say."""
    remover = FixationRemover(detector=detector).fit(recordings)
    if np.isnan(recordings.sampling_rates).all():
        return recordings.replace(kept=None), ["Without a rate, saccades are not counted."]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            marked: Any = remover.transform(recordings)
        except ValueError as error:
            return recordings.replace(kept=None), [f"Saccades could not be counted. {error}"]
    return marked, [str(warning.message) for warning in caught]


def _measure(recording: Recording) -> tuple[int, float, float]:
    """Give the number of lost samples, the noise, and the number of saccades."""
    n_lost = int(np.isnan(recording.x).sum())
    if recording.kept is None:
        return n_lost, np.nan, np.nan
    connected, kept = recording.connected(), recording.kept
    steps = np.hypot(np.diff(recording.x), np.diff(recording.y))
    still = steps[connected & ~kept[1:] & ~kept[:-1]]
    moving = connected & kept[1:] & kept[:-1]
    n_saccades = int((np.diff(moving, prepend=False) & moving).sum())
    return n_lost, float(np.median(still)) if len(still) else np.nan, n_saccades


def _describe(screen: Screen | None) -> str:
    if screen is None:
        return "unknown"
    text = f"{screen.width_px:g} x {screen.height_px:g} px"
    if screen.width_mm and screen.height_mm:
        text += f", {screen.width_mm:g} x {screen.height_mm:g} mm"
    return text + (f", at {screen.distance_mm:g} mm" if screen.distance_mm else "")
