"""What users stored with a release opens whole, and names the people that it named."""

import json
import pickle
import pickletools
import runpy
import shutil
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from packaging.version import parse as parse_version
from sklearn.base import BaseEstimator, clone

import skgaze as sg

HERE = Path(__file__).parent
RELEASES = ("451a2a5", "c8d64cd", "925e849")
MAKER = runpy.run_path(str(HERE / "released.py"))
FILES = {
    (path.parent.name, name): answers
    for path in sorted(HERE.glob("*/files.json"))
    for name, answers in json.loads(path.read_text()).items()
}
SWITCHES = {"use_timestamps", "wide_angles", "discount_pursuit", "wrap_azimuth", "legacy"}

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning"),
    pytest.mark.filterwarnings("ignore::skgaze.exceptions.LeakageWarning"),
]


@cache
def folder_of(release):
    """Choose the pickles of the newest scikit-learn that is not newer than the one installed."""
    folders = {parse_version(path.name[8:]): path for path in (HERE / release).glob("sklearn-*")}
    return folders[max(v for v in folders if v <= parse_version(sklearn.__version__))]


@cache
def stored_with(release):
    return json.loads((folder_of(release) / "answers.json").read_text())


def each_pickle(wanted=lambda name: True):
    pickles = [(r, name) for r in RELEASES for name in stored_with(r)["answers"] if wanted(name)]
    return pytest.mark.parametrize(("release", "name"), pickles)


def load(release, name):
    return joblib.load(folder_of(release) / f"{name}.joblib")


def assert_holds(found, expected, question=""):
    """Later releases may add columns, but those that were there keep their values."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{question}/{key}")
    elif any(isinstance(value, float) for value in expected):
        # Iterative fits stop at about the root of double precision.
        assert_allclose(found, expected, rtol=1e-5, atol=1e-6, err_msg=question)
    else:
        assert found == expected, question


def assert_answers_as_stored(release, name, stored):
    found = MAKER["answers_of"](name, stored, load(release, "trials"), stored_with(release)["y"])
    assert_holds(found, stored_with(release)["answers"][name])


def names_in(pickled):
    return {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}


@each_pickle()
def test_a_stored_object_opens_whole_and_is_stored_again_under_public_names(release, name):
    stored = load(release, name)
    assert repr(stored)
    again = pickle.dumps(stored)
    assert_answers_as_stored(release, name, stored)
    assert_answers_as_stored(release, name, pickle.loads(again))
    names = names_in(again)
    assert {text for text in names if text.startswith("skgaze.") and "._" in text} == set()
    assert not names & SWITCHES


@each_pickle(lambda name: name in ("other_steps", "amplitude_steps"))
def test_stored_steps_work_as_new_ones_with_their_parameters(release, name):
    stored, X, y = load(release, name), load(release, "trials"), stored_with(release)["y"]
    assert_allclose(stored.transform(X), clone(stored).fit(X, y).transform(X))


@each_pickle(lambda name: name == "detectors")
def test_stored_detectors_keep_their_settings_and_find_what_todays_do(release, name):
    gaze = MAKER["gaze"]("pursuit")
    detectors = ("adaptive", "judd", "ivt", sg.AdaptiveDetector(5))
    for stored, detector in zip(load(release, name), detectors, strict=True):
        expected = sg.FixationRemover(detector).transform(gaze).kept
        assert np.array_equal(stored.transform(gaze).kept, expected)


def test_a_pickle_of_the_first_release_opens_after_the_third_stored_it_again():
    stored = pickle.loads((HERE / "925e849" / "remover-of-451a2a5.pickle").read_bytes())
    assert type(stored.detector) is str
    gaze = MAKER["gaze"]("plain")
    assert np.array_equal(stored.transform(gaze).kept, sg.FixationRemover().transform(gaze).kept)


def test_a_stored_network_keeps_its_weights():
    gaze = MAKER["gaze"]("plain")[:2]
    expected = sg.VelocityNetwork().fit_transform(gaze)
    assert_allclose(load("925e849", "network").transform(gaze), expected)


@each_pickle(lambda name: "_pipeline" in name or name in ("gallery", "search"))
def test_a_stored_estimator_clones_and_fits(release, name):
    stored, y = load(release, name), stored_with(release)["y"]
    assert isinstance(stored, BaseEstimator)
    assert clone(stored).fit(load(release, "trials"), y).classes_.tolist() == sorted(set(y))


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_table_of_fits_opens(release):
    fits = sg.reports.read_fits(HERE / release / "fits.csv").iloc[::20]
    assert_holds(fits.to_dict("list"), stored_with(release)["answers"]["study"]["fits"])


def test_a_stored_benchmark_gives_what_its_json_held():
    def leaves(part, path=""):
        if isinstance(part, dict | list):
            items = part.items() if isinstance(part, dict) else enumerate(part)
            return {k: v for key, value in items for k, v in leaves(value, f"{path}/{key}").items()}
        return {path: part}

    expected = leaves(json.loads((HERE / "925e849" / "benchmark.json").read_text()))
    found = leaves(json.loads(load("925e849", "benchmark").to_json()))
    assert expected.keys() <= found.keys()
    assert [found[key] for key in ("/rank1", "/eer")] == [expected["/rank1"], expected["/eer"]]


@pytest.mark.parametrize(("release", "name"), FILES)
def test_a_stored_file_opens_whole(release, name, tmp_path):
    source = HERE / release / name
    copy = (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / name)
    assert_holds(MAKER["answers_of_file"](copy), FILES[release, name])
    if name.endswith(".gallery"):
        sg.Gallery.load(copy).save(copy)
        assert_holds(MAKER["answers_of_file"](copy), FILES[release, name])


@each_pickle(lambda name: name.endswith("gallery") and name != "unfitted_gallery")
def test_a_pickled_gallery_converts_to_a_file(release, name, tmp_path):
    load(release, name).save(tmp_path / "people")
    assert_answers_as_stored(release, name, sg.Gallery.load(tmp_path / "people"))


def test_a_pickle_of_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("skgaze._pickling.VERSION", 99)
        pickled = pickle.dumps(sg.Resampler())
    with pytest.raises(ValueError, match="newer skgaze"):
        pickle.loads(pickled)
