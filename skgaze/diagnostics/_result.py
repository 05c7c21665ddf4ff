"""The result of an identification run, as figures, text and JSON."""

import json
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from .._text import counted

_TITLES = {
    "saccades": "Saccade dynamics",
    "gpd": "The paper's chain",
    "noise": "Audit: fixation noise alone",
    "shuffled": "Audit: shuffled labels",
}
_SPLITS = {"stimulus": "stimuli", "session": "sessions", "window": "stretches of time"}


@dataclass(frozen=True, eq=False, repr=False)
class Identification:
    """What `identify` found. ``print`` gives the summary that ``skgaze identify`` shows.

    Attributes
    ----------
    figures : DataFrame
        One row per model (``saccades``, ``gpd``, ``noise``, ``shuffled``), the main one first:
        ``rank1`` and ``eer``, the ends ``_low`` and ``_high`` of their 95% intervals over
        observers (NaN for ``shuffled``), and ``d_prime``.
    y_true : ndarray of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame of shape (n_probes, n_observers)
        The main model's held-out scores.
    n_recordings, n_folds : int
        The recordings, or windows, in use, and the folds.
    disjoint : str
        What the folds do not share.
    probe_seconds : float
        The median duration of a probe; NaN without a sampling rate.
    simulated : bool
        Whether the data is simulated.
    shuffled_limit : float
        The rank-1 accuracy up to which luck explains ``shuffled``; NaN without the audit.
    cautions : list of str
        What besides the person may explain the result.
    left_out : list of str
        What could not be used, and why.
    notes : list of str
        The warnings of the run.
    """

    figures: pd.DataFrame
    y_true: NDArray[Any]
    scores: pd.DataFrame
    n_recordings: int
    n_folds: int
    disjoint: str
    probe_seconds: float
    simulated: bool
    shuffled_limit: float
    cautions: list[str]
    left_out: list[str]
    notes: list[str]

    @property
    def rank1(self) -> float:
        """The main model's rank-1 accuracy."""
        return float(self.figures["rank1"].iloc[0])

    @property
    def chance(self) -> float:
        """The rank-1 accuracy of guessing."""
        return 1 / self.scores.shape[1]

    @property
    def headline(self) -> str:
        """The main result in one sentence."""
        data = " on simulated data" if self.simulated else ""
        return f"Rank-1 accuracy{data}: {self.rank1:.1%} (chance {self.chance:.1%})"

    @property
    def protocol(self) -> str:
        """The data and the split in words."""
        n_probes, n_observers = self.scores.shape
        length = "" if math.isnan(self.probe_seconds) else f" of about {self.probe_seconds:.0f} s"
        return (
            f"{counted(n_observers, 'simulated observer' if self.simulated else 'observer')}, "
            f"{counted(self.n_recordings, 'window' if self.disjoint == 'window' else 'recording')}"
            f"; {counted(n_probes, 'probe')}{length}, in {self.n_folds} folds with disjoint "
            f"{_SPLITS.get(self.disjoint, self.disjoint)}."
        )

    @property
    def summary(self) -> pd.DataFrame:
        """The figures as text, with a row for chance."""
        rows = [
            [
                _TITLES[str(name)],
                f"{row.rank1:.1%}",
                _interval(row.rank1_low, row.rank1_high),
                f"{row.eer:.1%}",
                _interval(row.eer_low, row.eer_high),
            ]
            for name, row in self.figures.iterrows()
        ]
        rows.append(["Chance", f"{self.chance:.1%}", "", "50.0%", ""])
        return pd.DataFrame(rows, columns=["Model", "Rank-1", "Rank-1, 95%", "EER", "EER, 95%"])

    @property
    def audit(self) -> list[str]:
        """What the controls and the cautions say about the result."""
        findings = []
        if "noise" in self.figures.index:
            noise = self.figures.loc["noise"]
            verdict = (
                "That is above chance. Noise mostly reflects the set-up, so some of the main "
                "result may too."
                if noise["rank1_low"] > self.chance
                else "That is not clearly above chance."
            )
            findings.append(f"Fixation noise alone names {noise['rank1']:.1%}. {verdict}")
        if "shuffled" in self.figures.index:
            rank1 = self.figures["rank1"]["shuffled"]
            verdict = (
                "something leaks" if rank1 > self.shuffled_limit else "this is no sign of a leak"
            )
            findings.append(
                f"Shuffled labels name {rank1:.1%}. With these probes luck can give up to "
                f"{self.shuffled_limit:.1%}, so {verdict}."
            )
        return [*findings, *self.cautions]

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns
        -------
        str
            An object with ``rank1``, ``chance``, ``eer``, the protocol, ``models`` (the rows of
            `figures`), ``cautions``, ``left_out`` and ``notes``.
        """
        models = json.loads(self.figures.to_json(orient="index", double_precision=15))
        fields = {
            "rank1": self.rank1,
            "chance": self.chance,
            "eer": float(self.figures["eer"].iloc[0]),
            "model": self.figures.index[0],
            "n_observers": self.scores.shape[1],
            "n_probes": len(self.scores),
            "probe_seconds": None if math.isnan(self.probe_seconds) else self.probe_seconds,
            "models": models,
            "shuffled_limit": None if math.isnan(self.shuffled_limit) else self.shuffled_limit,
        }
        for name in ("n_recordings", "n_folds", "disjoint", "simulated"):
            fields[name] = getattr(self, name)
        lists = {"cautions": self.cautions, "left_out": self.left_out, "notes": self.notes}
        return json.dumps(fields | lists, indent=2)

    def __repr__(self) -> str:
        return f"<Identification: {self.headline}>"

    def __str__(self) -> str:
        cells = [list(self.summary), *self.summary.to_numpy()]
        table = ["{:28}{:>7}  {:17}{:>6}  {}".format(*row).rstrip() for row in cells]
        lines = [self.headline, self.protocol, "", *table]
        sections = {
            "Is it the person, or the set-up?": self.audit,
            "Left out:": self.left_out,
            "Notes:": self.notes,
        }
        for title, items in sections.items():
            if items:
                lines += ["", title]
                lines += [textwrap.fill(f"- {item}", 96, subsequent_indent="  ") for item in items]
        return "\n".join(lines)


def _interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{low:.1%} to {high:.1%}"
