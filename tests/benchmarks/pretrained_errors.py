"""Print the errors of ``Gallery.pretrained()`` at its default of 1% false accepts.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/pretrained_errors.py``. Galleries of each
size are drawn at random, and everyone who is not drawn is a stranger. A probe with too few
saccades counts as rejected.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from bioeye_accuracy import DOT, READING, load, names, sitting

import skgaze as sg
from skgaze.evaluation import equal_error_rate, rank_k_accuracy, score_matrix
from skgaze.exceptions import DataWarning

DATA = Path(os.environ["SKGAZE_DATA"], "data")
SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
DRAWN_IN_ALL = 600


def labelled(recordings):
    return recordings, names(recordings)


def by_person(recordings, folds):
    """Pool each person's recordings within each fold."""
    metadata = recordings.metadata
    keys = metadata["observer"].astype(str) + "/" + folds.astype(str)
    X, y = sg.make_trials(
        recordings.replace(metadata=metadata.assign(observer=keys)), disjoint=None
    )
    return X, np.array([key.partition("/")[0] for key in y])


def rates(enrolment, probes, sizes):
    """Give false accepts and false rejects of verify and identify, for each size of gallery."""
    gallery, (X, y) = sg.Gallery.pretrained().enrol(*labelled(enrolment)), probes
    # Embedding once, and swapping the templates, is many times as fast as enrolling each draw.
    people, (vectors, saccades) = gallery._people(), gallery._embed(X)
    for size in sizes:
        outcomes = []
        for seed in range(DRAWN_IN_ALL // size):
            drawn = np.random.default_rng(seed).choice(list(people), size, replace=False)
            gallery._keep({name: people[name] for name in drawn})
            scores = gallery._matcher().scores(vectors)
            scores[saccades < gallery.min_saccades] = -np.inf
            own = y[:, None] == gallery.classes_
            stranger, accepted = ~own.any(axis=1), scores > gallery.threshold()
            named = (scores > gallery.threshold("search")) & (scores == scores.max(axis=1)[:, None])
            outcomes.append(
                [accepted[stranger], ~accepted[own], named[stranger].any(axis=1), ~named[own]]
            )
        yield size, [100 * np.concatenate(parts).mean() for parts in zip(*outcomes, strict=True)]


def cases(gazecom, hooge):
    bioeye = load("bioeye2015")
    for title, task in (("reading", READING), ("dot", DOT)):
        first, second = (sitting(bioeye, session, task) for session in (1, 2))
        minute = sitting(load("bioeye2015", before_ms=60_000), 2, task)
        yield f"BioEye {title}, 60 s", first, labelled(minute), (1, 2, 6, 76)
        yield f"BioEye {title}, 5 s", first, labelled(sg.make_windows(second, 5000)), (2, 6, 76)
    early = stimulus(gazecom) % 6 < 3
    later = gazecom[~early]
    yield (
        "GazeCom, 60 s",
        gazecom[early],
        by_person(later, stimulus(gazecom)[~early] % 6),
        (1, 2, 6, 22),
    )
    yield "GazeCom, 20 s", gazecom[early], labelled(later), (2, 6, 22)
    for tracker, recordings in hooge.items():
        fold = stimulus(recordings) % 13
        probes = by_person(recordings[fold >= 6], fold[fold >= 6])
        yield f"Hooge {tracker}, 8 images", recordings[fold < 6], probes, (2, 6)


def stimulus(recordings):
    return pd.factorize(recordings.metadata["stimulus"], sort=True)[0]


def ranking(title, recordings, n_folds):
    """Enrol everyone from all folds but one, and probe with that one."""
    gallery, fold, tables = sg.Gallery.pretrained(), stimulus(recordings) % n_folds, {}
    for number in range(n_folds):
        gallery.remove().enrol(*labelled(recordings[fold != number]))
        test = recordings[fold == number]
        for length, (X, y) in {
            "a fold": sg.make_trials(test, disjoint=None),
            "one recording": labelled(test),
        }.items():
            tables.setdefault(length, []).append(score_matrix(gallery, X).set_axis(y))
    for length, parts in tables.items():
        scores = pd.concat(parts)
        print(
            f"{title}, {len(scores)} probes of {length}: chance {1 / scores.shape[1]:.1%}, "
            f"rank-1 {rank_k_accuracy(scores.index, scores):.1%}, "
            f"EER {equal_error_rate(scores.index, scores):.1%}"
        )


def main():
    warnings.simplefilter("ignore", DataWarning)
    gazecom = sg.read(DATA / "gazecom.parquet", unit="px", screen=SCREEN).query("observer != 'SSK'")
    observers = gazecom.metadata["observer"]
    gazecom = gazecom[observers.map(observers.value_counts()) >= 12]
    both = sg.read(DATA / "hooge2022.parquet", unit="deg", metadata="tracker")
    hooge = {name: both[both.metadata["tracker"] == name] for name in ("EL1000", "RED250")}
    print("| Probes | Enrolled | verify: false accepts % | rejects % | identify: false | missed |")
    for title, enrolment, probes, sizes in cases(gazecom, hooge):
        for size, figures in rates(enrolment, probes, sizes):
            print(f"| {title} | {size} | {' | '.join(f'{x:.1f}' for x in figures)} |", flush=True)
    ranking("GazeCom", gazecom, 6)
    for tracker, recordings in hooge.items():
        ranking(f"Hooge {tracker}", recordings, 13)


if __name__ == "__main__":
    main()
