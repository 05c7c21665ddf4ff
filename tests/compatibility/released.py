"""Store small objects and files, made from simulated data, with the answers that they give.

Run this with the latest release of skgaze, as ``python released.py RELEASE``, once with the newest
scikit-learn and then with the lowest, since its pickles need not open in an older version. The
files of an earlier release are never made again, and neither is a question changed.
"""

import json
import runpy
import sys
import tempfile
import warnings
from contextlib import chdir
from copy import deepcopy
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

import skgaze as sg

HERE = Path(__file__).resolve().parent
SCREENS = {"usual": (1280, 720, 400, 225, 450), "wide": (3440, 1440, 800, 335, 450)}
CONDITIONS = ("plain", "wide", "uneven", "pursuit")
EVENT_FILES = ("events.csv", "events.parquet")


def simulate_gaze():
    """Give six people's pixels under each condition, as a table that no later release changes."""
    rng, frames = np.random.default_rng(0), []
    for condition in CONDITIONS:
        screen = sg.Screen(*SCREENS["wide" if condition == "wide" else "usual"])
        data = sg.datasets.simulate_observers(6, 2, duration_ms=3500, screen=screen, random_state=2)
        frame = data.to_frame()[["observer", "stimulus", "time", "x", "y"]]
        frame["stimulus"] = pd.factorize(frame["stimulus"])[0]
        if condition != "plain":
            frame = frame.query("stimulus == 1 and observer < 'sim3'").copy()
        if condition == "wide":
            frame["x"] = frame["x"] / 2 + 1700
        if condition == "uneven":
            frame["time"] += rng.uniform(0, 3, len(frame))
            frame = frame[rng.random(len(frame)) > 0.05]
        if condition == "pursuit":
            frame["x"] += 250 * np.sin(frame["time"] / 400)
        frames.append(frame.assign(condition=condition))
    return pd.concat(frames, ignore_index=True).astype(dict.fromkeys(["time", "x", "y"], "float32"))


@cache
def gaze(condition):
    """Make new recordings, as a user would who brings today's data to a stored model."""
    frame = pd.read_parquet(HERE / "gaze.parquet").query("condition == @condition")
    screen = sg.Screen(*SCREENS["wide" if condition == "wide" else "usual"])
    return sg.Recordings.from_frame(frame, time="time", screen=screen)


def with_names(recordings):
    return recordings, recordings.metadata["observer"].to_numpy(str)


def vectors():
    """Give a table of 40 people's vectors, three each, that needs no random generator."""
    people, columns = np.arange(120) % 40, np.arange(1, 9)
    table = np.sin(np.outer(people + 1, columns) ** 2) + np.cos(np.outer(range(120), columns)) / 3
    return table, people


def with_members(gallery):
    return gallery.enrol(*with_names(gaze("plain").query("stimulus == 0 and observer < 'sim3'")))


def small_pretrained():
    """Stand in for the pretrained gallery, whose pickle takes 8 MB, with another loaded one."""
    gallery = sg.Gallery.load(HERE / "gallery-format-1" / "people.gallery")
    calibrated_on = gallery.calibration_[1].tolist()
    return gallery.remove({*gallery.classes_.tolist(), *calibrated_on}).set_params(adapt_from=2)


def make_objects():
    data = sg.datasets.simulate_observers(8, 4, duration_ms=1500, random_state=0)
    known, others = data.query("observer < 'sim3'"), data.query("observer >= 'sim3'")
    X, y = sg.make_trials(known, n_stimuli=2, n_blocks=2, random_state=0)
    gallery = sg.Gallery(false_accept_rate=0.2, min_saccades=3).fit(X, y)
    newcomer = others.query("observer == 'sim3'")
    gallery.enrol(newcomer, "sim3").calibrate(others, others.metadata["observer"])
    search = GridSearchCV(
        sg.make_gpd_pipeline(),
        {"lengths__metric": ["euclidean", "hyperbolic"]},
        cv=sg.DisjointKFold(2),
        scoring=sg.evaluation.measure_scorer(sg.evaluation.rank_k_accuracy),
    )
    steps = make_pipeline(
        sg.Resampler(125),
        sg.StimulusLimiter(1),
        sg.FixationRemover(sg.IVTDetector()),
        make_union(
            make_pipeline(sg.StepLengths(sg.HyperbolicMetric()), sg.StepQuantiles()),
            make_pipeline(sg.SaccadeFeatures(), sg.SaccadeSummary()),
        ),
    )
    kernel = make_pipeline(
        *sg.make_gpd_pipeline()[:3].named_steps.values(),
        sg.HellingerKernel(),
        SVC(kernel="precomputed"),
    )
    plan = sg.study.Plan(12, 6, m=5, k_values=(2,), m_values=(3,), n_vectors=20, n_repeats=2)
    table, people = vectors()
    precomputed = sg.Gallery("precomputed", false_accept_rate=0.1).fit(table[:12], people[:12])
    paths = make_pipeline(
        sg.Degrader(0.05, lost_share=0.01),
        sg.FixationRemover(),
        sg.SaccadeAmplitudes(),
        sg.DistributionFitter("gamma", min_steps=3),
    )
    steps_by_trial = sg.StepLengths().transform(sg.FixationRemover().transform(X))
    longer = sg.datasets.simulate_observers(3, 8, duration_ms=2000, random_state=1)
    return {
        "recordings": known,
        "trials": X,
        "steps": steps_by_trial,
        "gpd_pipeline": sg.make_gpd_pipeline().fit(X, y),
        "paper_pipeline": sg.make_gpd_pipeline(paper=True).fit(X, y),
        "saccade_pipeline": sg.make_saccade_pipeline().fit(X, y),
        "unfitted_saccade_pipeline": sg.make_saccade_pipeline(),
        "noise_pipeline": sg.make_noise_pipeline().fit(X, y),
        "kernel_pipeline": kernel.fit(X, y),
        "other_steps": steps.fit(X, y),
        "gallery": gallery,
        "uncalibrated_gallery": sg.Gallery().fit(X, y),
        "unfitted_gallery": sg.Gallery(sg.make_saccade_pipeline(), adapt_from=2),
        "precomputed_gallery": precomputed.calibrate(table[people >= 12], people[people >= 12]),
        "pretrained_gallery": with_members(small_pretrained()),
        "detectors": [
            sg.FixationRemover(detector).fit(known)
            for detector in ("adaptive", "judd", "ivt", sg.AdaptiveDetector(5))
        ],
        "amplitude_steps": paths.fit(X, y),
        "fits": sg.DistributionFitter("weibull").fit_transform(steps_by_trial),
        "splitter": sg.UnseenPeople(2),
        "search": search.fit(X, y),
        "identification": sg.identify(known),
        "inspection": sg.inspect_recordings(known),
        "study": sg.study.run_study(longer, metrics=["euclidean"], plan=plan, random_state=0),
    }


def answers_of(name, stored, X, y):
    """Ask an object what its user would, and give the answers as plain values."""
    if name == "recordings":
        found = {"frame": stored.to_frame().iloc[::40], "metadata": stored.metadata}
    elif name == "trials":
        folds = [test for _, test in sg.DisjointKFold(2).split(stored)]
        found = {"blocks": stored.blocks, "durations": stored.durations_ms, "folds": folds}
    elif name == "steps":
        found = {"sizes": stored.sizes, "first": stored[0]}
    elif name == "fits":
        found = {"values": stored, "family": stored.family.name}
    elif name == "splitter":
        found = {"splits": stored.get_n_splits()}
    elif name == "amplitude_steps":
        found = {"fits": stored.transform(X)}
    elif name == "detectors":
        found = {
            f"{number} {condition}": _edges(remover.transform(gaze(condition)[:3]))
            for number, remover in enumerate(stored)
            for condition in CONDITIONS
        }
    elif name == "precomputed_gallery":
        table, people = vectors()
        found = {"decide": stored.decide(table[35:60]), "claims": stored.decide(table[35:60], 3)}
        grown = deepcopy(stored).enrol(table[20:23], people[20:23])
        found |= {"scores": stored.score_all(table[40:43]), "grown": grown.decide(table[55:65])}
    elif name == "unfitted_gallery":
        found = {"adapt_from": stored.adapt_from, "predict": stored.fit(X, y).predict(X)}
    elif name == "pretrained_gallery":
        found = answers_of_pretrained(stored)
    elif name == "other_steps":
        found = {"table": stored.transform(X)[:, ::9]}
    elif name == "identification":
        found = {"figures": stored.figures, "scores": stored.scores, "chance": stored.chance}
    elif name == "inspection":
        found = {"observers": stored.observers, "findings": stored.findings}
    elif name == "study":
        found = {"fits": stored.fits.iloc[::20], **stored.tables}
    else:
        if name.startswith("unfitted"):
            stored.fit(X[::2], y[::2])
        found = {"predict": stored.predict(X), "scores": stored.decision_function(X)}
        for condition in CONDITIONS[1:]:
            found[f"scores, {condition}"] = stored.decision_function(gaze(condition))
    if name == "saccade_pipeline":
        found |= {"shares": stored.predict_proba(X), "vectors": stored.transform(X)[:, :5]}
    if name == "gallery":
        found |= {
            "claim": stored.threshold("claim"),
            "search": stored.threshold("search"),
            "verify": stored.verify(X, "sim1"),
            "identify": stored.identify(X),
            "rank": stored.rank(X),
        }
    if name == "search":
        found |= {"best": stored.best_params_["lengths__metric"], "score": stored.score(X, y)}
    return {question: _plain(answer) for question, answer in found.items()}


def answers_of_pretrained(gallery):
    """Give a gallery's scores, thresholds and decisions, as it is and after each kind of change."""
    first, probes = (gaze("plain").query(f"stimulus == {number}") for number in (0, 1))
    found = {f"scores, {name}": gallery.score_all(gaze(name)) for name in CONDITIONS[1:]}
    found["too short"] = gallery.decide(sg.make_windows(probes[:1], 1000), "sim0")
    changes = {
        "as stored": lambda g: g,
        "at another rate": lambda g: g.set_params(false_accept_rate=0.001),
        "not adapting": lambda g: g.set_params(adapt_from=None),
        "one removed": lambda g: g.remove("sim2"),
        "one left": lambda g: g.remove(["sim1", "sim2"]),
        "one more": lambda g: g.enrol(*with_names(first[3:4])),
        "added to": lambda g: g.enrol(*with_names(probes[1:2]), add=True),
        "calibrated": lambda g: g.set_params(false_accept_rate=0.3).calibrate(
            *with_names(first[3:])
        ),
    }
    for label, change in changes.items():
        changed = change(deepcopy(gallery))
        found |= {
            f"{label}: evidence": list(changed.evidence_.values()),
            f"{label}: scores": changed.score_all(probes),
            f"{label}: claims": changed.decide(probes, "sim0"),
            f"{label}: search": changed.decide(probes),
        }
    return found


def answers_of_file(path):
    if path.suffix == ".gallery":
        found = answers_of_pretrained(sg.Gallery.load(path))
    elif path.name in EVENT_FILES:
        events = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        found = {"main sequence": sg.fit_main_sequence(events)}
    else:
        recordings = sg.read(path)
        found = {
            "frame": recordings.to_frame().iloc[::25],
            "metadata": recordings.metadata,
            "setup": [recordings.unit, str(recordings.screen.distance_mm)],
        }
    return {question: _plain(answer) for question, answer in found.items()}


def _edges(marked):
    return np.flatnonzero(np.diff(marked.to_frame()["kept"].to_numpy(int)))


def _plain(answer):
    if isinstance(answer, pd.DataFrame):
        return {str(name): _plain(column) for name, column in answer.items()}
    return np.ravel(np.asarray(answer)).tolist()


def store_files(release, objects):
    """Store what does not depend on the version of scikit-learn."""
    release.mkdir()
    with_members(sg.Gallery.pretrained()).save(release / "pretrained.gallery")
    for name in EVENT_FILES:
        sg.reports.write_events(sg.event_table(gaze("plain")[:4]), release / name)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("exports").mkdir()
        samples = gaze("uneven").to_frame().query("time < 1000")
        for name, rows in samples.groupby("observer"):
            rows[["observer", "stimulus", "time", "x", "y"]].to_csv(
                f"exports/{name}.csv", index=False
            )
        sg.read("exports", store=release / "store", screen=sg.Screen(*SCREENS["usual"]))
    files = ["pretrained.gallery", "store", *EVENT_FILES]
    _write(release / "files.json", {name: answers_of_file(release / name) for name in files})
    with (release / "fits.csv").open("wb") as file:
        sg.reports.write_csv(objects["study"].fits, file)
    for name, describe in runpy.run_path(str(HERE / "interface.py"))["PARTS"].items():
        _write(release / f"{name}.json", describe())


def store(release):
    if not (HERE / "gaze.parquet").exists():
        simulate_gaze().to_parquet(HERE / "gaze.parquet", compression="zstd", use_dictionary=False)
    objects = make_objects()
    if not release.exists():
        store_files(release, objects)
    folder = release / f"sklearn-{'.'.join(sklearn.__version__.split('.')[:2])}"
    folder.mkdir()
    X = objects["trials"]
    y = np.array([X[trial].metadata["observer"][0] for trial in range(len(X))])
    for name, stored in objects.items():
        joblib.dump(stored, folder / f"{name}.joblib", compress=("xz", 9))
    answers = {name: answers_of(name, stored, X, y) for name, stored in objects.items()}
    _write(folder / "answers.json", {"y": y.tolist(), "answers": answers})


def _write(path, values):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    store(HERE / sys.argv[1])
