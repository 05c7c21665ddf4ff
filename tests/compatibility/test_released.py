"""What users stored with a release opens, and gives the answers that it gave."""

import json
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
RELEASES = ("451a2a5", "c8d64cd")
MAKER = runpy.run_path(str(HERE / "released.py"))
FILES = json.loads((HERE / "c8d64cd" / "files.json").read_text())

# Iterative fits stop at about the root of double precision. Since c8d64cd the saccade model sums
# 1,000 terms in single precision, in an order that depends on the processor.
DOUBLE = {"rtol": 1e-5, "atol": 1e-6}
SINGLE = dict.fromkeys(DOUBLE, 1000 * np.finfo(np.float32).eps)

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


def assert_holds(found, expected, tolerance, question=""):
    """Later releases may add columns, but those that were there keep their values."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, tolerance, f"{question}/{key}")
    elif any(isinstance(value, float) for value in expected):
        assert_allclose(found, expected, **tolerance, err_msg=question)
    else:
        assert found == expected, question


def assert_answers_as_stored(release, name, stored):
    found = MAKER["answers_of"](name, stored, load(release, "trials"), stored_with(release)["y"])
    single = release != "451a2a5" and ("gallery" in name or "saccade" in name or "noise" in name)
    assert_holds(found, stored_with(release)["answers"][name], SINGLE if single else DOUBLE)


@each_pickle()
def test_a_stored_object_gives_the_answers_that_it_gave(release, name):
    stored = load(release, name)
    assert repr(stored)
    assert_answers_as_stored(release, name, stored)


@each_pickle()
def test_it_still_does_after_being_stored_again(release, name, tmp_path):
    joblib.dump(load(release, name), tmp_path / "again.joblib")
    assert_answers_as_stored(release, name, joblib.load(tmp_path / "again.joblib"))


@each_pickle(lambda name: "_pipeline" in name or name in ("unfitted_gallery", "amplitude_steps"))
def test_a_stored_pipelines_clone_learns_the_same(release, name):
    twin = clone(load(release, name)).fit(load(release, "trials"), stored_with(release)["y"])
    assert_answers_as_stored(release, name, twin)


@each_pickle(lambda name: name in ("gallery", "search"))
def test_other_stored_estimators_clone_and_fit(release, name):
    stored, y = load(release, name), stored_with(release)["y"]
    assert isinstance(stored, BaseEstimator)
    assert clone(stored).fit(load(release, "trials"), y).classes_.tolist() == sorted(set(y))


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_table_of_fits_opens(release):
    fits = sg.reports.read_fits(HERE / release / "fits.csv").iloc[::20]
    assert_holds(fits.to_dict("list"), stored_with(release)["answers"]["study"]["fits"], DOUBLE)


@pytest.mark.parametrize("name", FILES)
def test_a_stored_file_gives_the_answers_that_it_gave(name, tmp_path):
    source = HERE / "c8d64cd" / name
    copy = (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / name)
    tolerance = SINGLE if "gallery" in name else DOUBLE
    assert_holds(MAKER["answers_of_file"](copy), FILES[name], tolerance)


def test_a_gallerys_file_still_does_after_being_saved_again(tmp_path):
    again = tmp_path / "pretrained.gallery"
    sg.Gallery.load(HERE / "c8d64cd" / again.name).save(again)
    assert_holds(MAKER["answers_of_file"](again), FILES[again.name], SINGLE)


@each_pickle(lambda name: name.endswith("gallery") and name not in ("gallery", "unfitted_gallery"))
def test_a_pickled_gallery_keeps_its_answers_in_a_file(release, name, tmp_path):
    load(release, name).save(tmp_path / "people")
    assert_answers_as_stored(release, name, sg.Gallery.load(tmp_path / "people"))


def test_the_first_pickled_gallery_converts_to_a_file_and_forgets_whom_it_removes(tmp_path):
    gallery, probes = load("451a2a5", "gallery"), load("451a2a5", "trials")
    gallery.save(tmp_path / "people")
    converted = sg.Gallery.load(tmp_path / "people")
    assert_allclose(converted.score_all(probes), gallery.score_all(probes), atol=1e-3)
    assert converted.threshold("search") == pytest.approx(gallery.threshold("search"), abs=1e-3)
    with pytest.raises(ValueError, match="stored without its number of saccades"):
        converted.enrol(probes[:1], converted.classes_[:1], add=True)
    trained_on = next(iter(gallery.cohort_))
    assert trained_on not in gallery.remove(trained_on).cohort_
