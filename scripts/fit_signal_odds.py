"""Learn to tell from the shipped network's vector whether a signal only poses as gaze.

Run it as ``SKGAZE_DATA=<folder> python scripts/fit_signal_odds.py``, before ``fit_constants.py``.
It replaces a file in the package, and prints how far each lab is doubted, also when it is left out.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "benchmarks"))

from drawn_galleries import CASES, MIXTURES, SOURCES
from fit_constants import NETWORK, fitting_people, wholes_of
from mistakes import rounded
from not_gaze import family_of, in_place_of, other_column, random_kind
from pretrain import PACKAGE, WINDOW_MS, on_a_random_tracker
from protocols import load

import skgaze as sg
from skgaze.containers import as_trials
from skgaze.exceptions import DataWarning
from skgaze.gallery._setups import SIGNAL_ODDS_FILE
from skgaze.inspection import moves_like_an_eye

N_SIGNALS, N_TRACKERS, FIRST_SEED = 3600, 500, 1000  # The benchmark's signals have lower seeds.
SIGNALS_TO_GAZE = 0.1  # The prior odds. Low ones spare the trackers that no lab here has.
CLOCKS = "reading", "reading, 5 s", "tobii", "gazecom", "macdonald", "red250", "quest", "empathy"


def signals(family, rng):
    """Embed a family's signals that the gallery would enrol, on the clocks of real recordings."""
    sources = [SOURCES[source]()["enrolment"].to_unit("deg") for source in CLOCKS]
    for seed in (s for s in range(FIRST_SEED, FIRST_SEED + N_SIGNALS) if family_of(s) is family):
        source = sources[seed % len(sources)]
        gaze = source[[rng.integers(len(source))]]
        # Real loss and rounding, or else their lack would give the signals away.
        path = in_place_of(gaze, seed).positions + (0 * gaze.positions if rng.random() < 0.6 else 0)
        step = rng.choice([1e-6, 0.01, 0.03, 0.1], p=[0.4, 0.3, 0.2, 0.1])
        signal = as_trials(rounded(gaze.replace(positions=path), step))
        if moves_like_an_eye(signal)[0]:
            yield sg.VelocityNetwork().transform(signal)[0]


def real_gaze(rng):
    """Give four kinds of gaze, each as pairs of a lab and its vectors."""
    windows = sg.make_windows(load("bioeye2015_background"), WINDOW_MS)
    drawn = (windows[np.sort(rng.choice(len(windows), 2, False))] for _ in range(N_TRACKERS))
    degraded = [sg.VelocityNetwork().transform(on_a_random_tracker(gaze, rng)) for gaze in drawn]
    enrolled = {case.enrolled_from or case.source: case for case in CASES.values()}.values()
    mistaken = [case for case in MIXTURES.values() if case.mistake]
    views = (
        [(case.lab, wholes_of(fitting_people(case))) for case in enrolled],
        [(case.lab, wholes_of(fitting_people(case))) for case in mistaken],
        [(case.lab, fitting_people(case).probes) for case in CASES.values() if case.seconds > 2],
    )
    kinds = [[(lab, found.views[NETWORK].vectors) for lab, found in kind] for kind in views]
    # Users try the gallery on simulated people, who on a slow tracker look much like a target.
    for rate in (30, 60, 120, 1000):
        people = sg.datasets.simulate_observers(80, 2, sampling_rate=rate, random_state=rate)
        kinds[0].append(("Simulated", sg.VelocityNetwork().transform(people)))
    return [*kinds, [("BioEye's background", np.concatenate(degraded))]]


def fitted(kinds, posing, left_out=None):
    """Fit a logistic regression in which the kinds of gaze weigh alike, as do their cases."""
    kinds = [[vectors for lab, vectors in kind if lab != left_out] for kind in kinds]
    shares = [np.full(len(v), 1 / len(v) / len(kind) / len(kinds)) for kind in kinds for v in kind]
    weights = np.append(len(posing) * np.concatenate(shares), [SIGNALS_TO_GAZE] * len(posing))
    X = np.concatenate([*(vectors for kind in kinds for vectors in kind), posing])
    is_signal = np.arange(len(X)) >= len(X) - len(posing)
    model = LogisticRegression(C=1e4, max_iter=3000).fit(X, is_signal, sample_weight=weights)
    return np.append(model.intercept_, model.coef_)


def main():
    """Fit and save, then test with each lab left out."""
    warnings.simplefilter("ignore", DataWarning)
    rng = np.random.default_rng(0)
    # One plane cannot part gaze from both families: one is rougher than it, and one smoother.
    families = [np.array(list(signals(family, rng))) for family in (random_kind, other_column)]
    kinds = real_gaze(rng)

    def planes(left_out=None):
        return np.column_stack([fitted(kinds, posing, left_out) for posing in families])

    np.save(PACKAGE / "gallery" / SIGNAL_ODDS_FILE, (shipped := planes()).astype(np.float32))
    print("| Enrolments | Mean probability of a signal | With the lab left out |")
    for lab in dict(kinds[0]):
        vectors = np.concatenate([found for name, found in kinds[0] if name == lab])
        shares = (expit(p[0] + vectors @ p[1:]).max(axis=1).mean() for p in (shipped, planes(lab)))
        print(f"| {lab} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")


if __name__ == "__main__":
    main()
