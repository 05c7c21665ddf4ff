"""Print the accuracy of the pipelines and of Gallery on GazeCom and Hooge.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/identification_accuracy.py``. Stimulus i,
sorted by name, is in fold i % 6 (GazeCom) or i % 13 (Hooge). The features were chosen by
cross-validation within GazeCom's folds 0 to 2 and Hooge's folds 0 to 5, so the probes of the
other folds are also scored apart.
"""

import os
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import skgaze as sg
from skgaze.evaluation import (
    confidence_interval,
    d_prime,
    equal_error_rate,
    rank_k_accuracy,
    score_matrix,
)
from skgaze.exceptions import DataWarning

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)


def load(name, **options):
    frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
    return sg.Recordings.from_frame(frame, time="time_ms", **options)


def observers_of(X):
    names = X.metadata["observer"].to_numpy()
    if isinstance(X, sg.Recordings):
        return names
    return names[X.membership.indices[X.membership.indptr[:-1]]]


def pooled(recordings):
    return sg.make_trials(recordings, disjoint=None)[0]


def scored(model, probes, fold):
    index = pd.MultiIndex.from_product([[fold], observers_of(probes)], names=["fold", "truth"])
    return score_matrix(model, probes).set_axis(index)


def figures(title, parts, n_tuned_folds=None):
    scores = pd.concat(parts)
    y, folds = (scores.index.get_level_values(level) for level in ("truth", "fold"))
    low, high = confidence_interval(rank_k_accuracy, y, scores, random_state=0)
    line = (
        f"{title:<42} {len(y):>5} probes  chance {1 / parts[0].shape[1]:5.1%}  "
        f"rank-1 {rank_k_accuracy(y, scores):6.1%} ({low:.1%} to {high:.1%})  "
        f"EER {equal_error_rate(y, scores):6.2%}  d' {d_prime(y, scores):.1f}"
    )
    if n_tuned_folds:
        rest = y[folds >= n_tuned_folds], scores[folds >= n_tuned_folds]
        line += f"  | other folds: {rank_k_accuracy(*rest):.1%}, {equal_error_rate(*rest):.2%}"
    print(line, flush=True)


def closed_set(title, model, recordings, n_folds, n_tuned_folds, cuts, shuffle=False):
    parts = defaultdict(list)
    for fold, (train, test) in enumerate(sg.DisjointKFold(n_folds).split(recordings)):
        y = observers_of(recordings)[train]
        model.fit(recordings[train], np.random.default_rng(fold).permutation(y) if shuffle else y)
        for name, cut in cuts.items():
            parts[name].append(scored(model, cut(recordings[test]), fold))
    for name, scores in parts.items():
        figures(f"{title}, {name}", scores, n_tuned_folds)


def papers_chain(recordings):
    """Train on trials as long as the probes, since a fit depends on its trial's size."""
    draws = {"60 s": sg.make_trials(recordings, n_blocks=6)[0], "20 s": recordings}
    for settings, paper in (("our defaults", False), ("its own settings", True)):
        for name, X in draws.items():
            y, parts = observers_of(X), []
            for fold, (train, test) in enumerate(sg.DisjointKFold(6).split(X)):
                model = sg.make_gpd_pipeline(paper=paper).fit(X[train], y[train])
                parts.append(scored(model, X[test], fold))
            figures(f"GazeCom, GPD, {settings}, {name}", parts)


def unseen_observers(recordings):
    third = np.unique(observers_of(recordings), return_inverse=True)[1] % 3
    parts, outcomes = defaultdict(list), defaultdict(list)
    for unseen in range(3):
        known, new = recordings[third != unseen], recordings[third == unseen]
        gallery = sg.Gallery(false_accept_rate=0.05).fit(known, observers_of(known))
        for fold, (train, test) in enumerate(sg.DisjointKFold(6).split(new)):
            gallery.remove().enrol(new[train], observers_of(new)[train])
            parts["60 s"].append(scored(gallery, pooled(new[test]), fold))
            parts["20 s"].append(scored(gallery, new[test], fold))
        for name, values in open_set(gallery, new):
            outcomes[name].extend(values)
    for name, scores in parts.items():
        figures(f"GazeCom, unseen observers, {name}", scores, 3)
    print("Thresholds for 5% false accepts; 20 s probes, galleries of 5, unseen observers:")
    for name, values in outcomes.items():
        print(f"  {name}: {np.mean(values):.1%} of {len(values)}")


def open_set(gallery, recordings):
    """Enrol five people on half of the videos, calibrate on five more, and try the last five."""
    role = np.unique(observers_of(recordings), return_inverse=True)[1] % 3
    early = pd.factorize(recordings.metadata["stimulus"], sort=True)[0] % 2 == 0
    for turn in range(3):
        members, impostors, strangers = (role == (turn + shift) % 3 for shift in range(3))
        enrolment, calibration = recordings[members & early], recordings[impostors & ~early]
        gallery.remove().enrol(enrolment, observers_of(enrolment))
        gallery.calibrate(calibration, observers_of(calibration))
        false, true = recordings[strangers & ~early], recordings[members & ~early]
        yield "false claims accepted", (gallery.decision_function(false) > gallery.threshold()).flat
        yield "true claims accepted", gallery.verify(true, observers_of(true))
        yield "strangers given a name", pd.notna(gallery.identify(false))
        yield "members given their name", gallery.identify(true) == observers_of(true)


def across_trackers(trackers):
    """Whether equal names are the same people on both trackers is not known."""
    for (source, train), (target, test) in (trackers.items(), reversed(trackers.items())):
        model = sg.make_saccade_pipeline().fit(train, observers_of(train))
        probes = sg.make_trials(test, n_blocks=13)[0]
        figures(f"Hooge, {source} to {target}, 8 images", [scored(model, probes, 0)])
        whole = pooled(test)
        matches = (model.predict(whole) == observers_of(whole)).sum()
        print(f"  with all images as one probe, {matches} of {len(whole)} names match")


def main():
    warnings.simplefilter("ignore", DataWarning)
    gazecom = load("gazecom", screen=SCREEN).query("observer != 'SSK'")
    names = gazecom.metadata["observer"]
    gazecom = gazecom[names.map(names.value_counts()) >= 12]
    saccades, noise = sg.make_saccade_pipeline(), sg.make_noise_pipeline()
    cuts = {"60 s": pooled, "20 s": lambda test: test}
    windows = {"5 s": lambda test: sg.make_windows(test, 5000)}
    noisy = {"20 s with 0.05° of noise": sg.Degrader(noise_deg=0.05, random_state=0).transform}
    closed_set("GazeCom", saccades, gazecom, 6, 3, cuts | windows | noisy)
    closed_set("GazeCom, noise alone", noise, gazecom, 6, 3, cuts)
    closed_set("GazeCom, shuffled labels", saccades, gazecom, 6, None, cuts, shuffle=True)
    for rate in (125, 60, 30):
        slower = sg.Resampler(sampling_rate=rate).fit_transform(gazecom)
        closed_set(f"GazeCom at {rate} Hz", saccades, slower, 6, 3, cuts)
    papers_chain(gazecom)
    unseen_observers(gazecom)

    hooge = load("hooge2022", metadata="tracker", unit="deg")
    trackers = {name: hooge[hooge.metadata["tracker"] == name] for name in ("EL1000", "RED250")}
    cuts = {"8 images": pooled, "1 image": lambda test: test}
    for name, recordings in trackers.items():
        closed_set(f"Hooge {name}", saccades, recordings, 13, 6, cuts)
        closed_set(f"Hooge {name}, noise alone", noise, recordings, 13, 6, cuts)
    across_trackers(trackers)


if __name__ == "__main__":
    main()
