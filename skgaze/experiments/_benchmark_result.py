"""What a benchmark found."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._pickling import Versioned
from .._report import Report
from .._text import counted, listing

_FORMAT = 1
_TITLES = {
    "rank1": "Rank-1",
    "eer": "EER",
    "frr": "False rejects at {} false accepts",
    "miss": "Misses at {} of strangers named",
    "cllr": "Cllr",
    "min_cllr": "Minimum Cllr",
}


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Versioned):
    """The result of `benchmark`. Print it for the tables.

    Attributes
    ----------
    table : DataFrame
        One row for each model under each condition, with the main condition first: ``model``,
        ``probe_ms``, ``noise_deg``, ``n_probes``, ``median_duration_ms`` and ``chance``; then
        ``rank1``, ``eer``, ``frr_at_RATE``, ``miss_at_RATE``, ``cllr`` and ``min_cllr``, each
        followed by its ``_low`` and ``_high``. Rates are fractions. ``cllr`` is NaN for a model
        without calibrated ``log_likelihood_ratios``.
    differences : DataFrame
        For the main condition and each ``measure``, the ``first`` model minus the ``second``:
        ``difference``, ``low`` and ``high``.
    probes : DataFrame
        The metadata that each probe's recordings agree on.
    all_scores, all_ratios : dict of DataFrame
        The scores and the log-likelihood ratios, by ``(model, probe_ms, noise_deg)``.
    training : dict of str
        What each model was trained on.
    settings : dict
        The rest of what the results depend on, with the version of skgaze.
    notes : list of str
        The warnings of the run.

    See Also
    --------
    skgaze.reports.write_benchmark : Write it all into a folder.
    """

    table: pd.DataFrame
    differences: pd.DataFrame
    probes: pd.DataFrame
    all_scores: dict[tuple[str, float, float], pd.DataFrame]
    all_ratios: dict[tuple[str, float, float], pd.DataFrame]
    training: dict[str, str]
    settings: dict[str, Any]
    notes: list[str]

    @property
    def y_true(self) -> NDArray[Any]:
        """The observer of each probe."""
        return self.probes["observer"].to_numpy()

    @property
    def scores(self) -> dict[str, pd.DataFrame]:
        """Each model's scores under the main condition, for the measures and the plots."""
        return {name: self.all_scores[name, *self._main] for name in self.training}

    @property
    def _main(self) -> tuple[float, float]:
        return self.table["probe_ms"].iloc[0], self.table["noise_deg"].iloc[0]

    @property
    def _enrolled(self) -> pd.Index:
        return next(iter(self.all_scores.values())).columns

    @property
    def description(self) -> str:
        """The protocol in a few sentences, as for a table's caption."""
        observers, n_enrolled = self.probes["observer"], len(self._enrolled)
        n_strangers = (~observers.isin(self._enrolled)).sum()
        seconds = self.settings["enrol_ms"] / 1000
        start = f" from their first {seconds:g} s" if seconds < np.inf else ""
        sentences = [
            f"{n_enrolled:,} people are enrolled{start}, so chance is {100 / n_enrolled:.3g}%.",
            f"{counted(observers.nunique(), 'person', 'people')} gave "
            f"{counted(len(observers), 'probe')}.",
            f"Strangers gave {n_strangers:,} of those."
            if n_strangers
            else "For the misses, each probe also acts as a stranger to everyone else.",
            f"Brackets hold {100 * self.settings['confidence_level']:g}% intervals over people.",
        ]
        if (raw := self.table.loc[self.table["cllr"].isna(), "model"].unique()).size:
            sentences.append(
                "Cllr needs calibrated likelihood ratios, so only its minimum is given for "
                f"{listing(raw)}."
            )
        return " ".join(sentences)

    @property
    def summaries(self) -> dict[str, pd.DataFrame]:
        """For each condition, the results as text: a row for each measure, a column per model."""
        measures = [name for name in self.table if f"{name}_low" in self.table]
        measures = [name for name in measures if self.table[name].notna().any()]

        def cells(models: pd.DataFrame, name: str) -> list[str]:
            values = models[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            return [_title(name), *(_with_interval(name, *each) for each in values)]

        return {
            _condition(*condition): pd.DataFrame(
                [cells(models, name) for name in measures], columns=["Measure", *self.training]
            )
            for condition, models in self.table.groupby(["probe_ms", "noise_deg"], sort=False)
        }

    @property
    def comparisons(self) -> pd.DataFrame:
        """The differences as text. An interval that is printed clear of zero names the better."""
        rows = []
        for name, first, second, *values in self.differences.itertuples(index=False):
            _, low, high = _rounded(name, values)
            better = first if (low > 0) == (name == "rank1") else second
            difference = _with_interval(name, *values, sign="+")
            verdict = better if low > 0 or high < 0 else "unclear"
            rows.append([f"{first} minus {second}", _title(name), difference, verdict])
        return pd.DataFrame(rows, columns=["Models", "Measure", "Difference", "Better"])

    def to_json(self) -> str:
        """Write the results as JSON.

        Returns
        -------
        str
            An object with the first row of `table`, so ``rank1`` and ``eer`` are the first model's,
            and with ``table``, ``differences``, ``training``, ``settings`` and ``notes``. A missing
            number and an unlimited duration are null.
        """
        table, differences, (settings,) = (
            json.loads(part.to_json(orient="records", double_precision=15))
            for part in (self.table, self.differences, pd.DataFrame([self.settings]))
        )
        whole = {"format": _FORMAT, **table[0], "n_enrolled": len(self._enrolled)}
        whole |= {"table": table, "differences": differences, "training": self.training}
        return json.dumps(whole | {"settings": settings, "notes": self.notes}, indent=2)

    def __repr__(self) -> str:
        return str(self._report())

    def _report(self, pictures: Report | None = None) -> Report:
        report = Report("Benchmark")
        (main, table), *swept = self.summaries.items()
        report.table(table, main)
        report.paragraph(f"{self.description} Higher is better for rank-1, and lower for the rest.")
        report.facts({f"Model {name}": training for name, training in self.training.items()})
        if len(self.differences):
            report.heading("Which model is better?")
            caption = "A model is called better if the interval leaves out zero."
            report.table(self.comparisons, f"{main}, paired by person. {caption}")
        report.blocks += pictures.blocks if pictures else []
        if swept:
            report.heading("Other conditions")
        for condition, table in swept:
            report.table(table, condition)
        return report


def _condition(probe_ms: float, noise_deg: float) -> str:
    length = "Whole probes" if probe_ms == np.inf else f"Probes of {probe_ms / 1000:g} s"
    return f"{length} with {noise_deg:g}\N{DEGREE SIGN} of noise" if noise_deg else length


def _title(measure: str) -> str:
    """Spell out a column's name, such as ``frr_at_0.01``."""
    kind, _, rate = measure.partition("_at_")
    share = rate and f"{np.format_float_positional(100 * float(rate), 9, trim='-')}%"
    return f"{_TITLES[kind].format(share)} ({'bits' if 'cllr' in measure else '%'})"


def _digits(measure: str) -> int:
    return 3 if "cllr" in measure else 2 if measure == "eer" else 1


def _rounded(measure: str, values: Iterable[float]) -> list[float]:
    """Give values as they are printed, in bits or in percent."""
    return [round(float(v) * (1 if "cllr" in measure else 100), _digits(measure)) for v in values]


def _with_interval(measure: str, *values: float, sign: str = "") -> str:
    if np.isnan(values[0]):
        return "none"
    texts = (f"{value:{sign}z.{_digits(measure)}f}" for value in _rounded(measure, values))
    return "{} ({} to {})".format(*texts)
