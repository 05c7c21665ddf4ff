"""Store small objects, made from simulated data, with the answers that they give.

Run this with a released skgaze, as ``python released.py FOLDER``. scikit-learn does not promise
that its own pickles open in an older version, so there is one folder for each version used.
"""

import inspect
import json
import pkgutil
import sys
import warnings
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

import skgaze as sg


def make_objects():
    data = sg.datasets.simulate_observers(8, 4, duration_ms=1500, random_state=0)
    known, others = data.query("observer < 'sim3'"), data.query("observer >= 'sim3'")
    X, y = sg.make_trials(known, n_stimuli=2, n_blocks=2, random_state=0)
    gallery = sg.Gallery(false_accept_rate=0.2).fit(X, y)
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
    longer = sg.datasets.simulate_observers(3, 8, duration_ms=2000, random_state=1)
    return {
        "recordings": known,
        "trials": X,
        "steps": sg.StepLengths().transform(sg.FixationRemover().transform(X)),
        "gpd_pipeline": sg.make_gpd_pipeline().fit(X, y),
        "paper_pipeline": sg.make_gpd_pipeline(paper=True).fit(X, y),
        "saccade_pipeline": sg.make_saccade_pipeline().fit(X, y),
        "unfitted_saccade_pipeline": sg.make_saccade_pipeline(),
        "noise_pipeline": sg.make_noise_pipeline().fit(X, y),
        "kernel_pipeline": kernel.fit(X, y),
        "other_steps": steps.fit(X, y),
        "gallery": gallery,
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


def _plain(answer):
    if isinstance(answer, pd.DataFrame):
        return {str(name): _plain(column) for name, column in answer.items()}
    return np.ravel(np.asarray(answer)).tolist()


def importable_names():
    """List, by module, what a pickle can name, and what each package exports."""
    names = {"skgaze": sorted(sg.__all__)}
    for found in pkgutil.walk_packages(sg.__path__, "skgaze."):
        if found.name.startswith(("skgaze.cli", "skgaze.__main__")):
            continue
        module = import_module(found.name)
        exported = set(getattr(module, "__all__", ()))
        classes = {
            name
            for name, value in vars(module).items()
            if inspect.isclass(value) and value.__module__ == found.name and name[0] != "_"
        }
        if exported | classes:
            names[found.name] = sorted(exported | classes)
    return names


def store(folder):
    folder.mkdir()
    objects = make_objects()
    X = objects["trials"]
    y = np.array([X[trial].metadata["observer"][0] for trial in range(len(X))])
    for name, stored in objects.items():
        joblib.dump(stored, folder / f"{name}.joblib", compress=("xz", 9))
    answers = {name: answers_of(name, stored, X, y) for name, stored in objects.items()}
    (folder / "answers.json").write_text(json.dumps({"y": y.tolist(), "answers": answers}) + "\n")
    with (folder.parent / "fits.csv").open("wb") as file:
        sg.reports.write_csv(objects["study"].fits, file)
    (folder.parent / "names.json").write_text(json.dumps(importable_names(), indent=1) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    store(Path(sys.argv[1]))
