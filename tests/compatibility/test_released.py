"""What users stored with a release opens, and gives the answers that it gave."""

import json
import runpy
from importlib import import_module
from pathlib import Path

import joblib
import pytest
import sklearn
from numpy.testing import assert_allclose
from packaging.version import parse as parse_version
from sklearn.base import BaseEstimator, clone

import skgaze as sg

HERE = Path(__file__).parent
RELEASE = HERE / "451a2a5"
FOLDER = max(
    (
        folder
        for folder in RELEASE.glob("sklearn-*")
        if parse_version(folder.name[8:]) <= parse_version(sklearn.__version__)
    ),
    key=lambda folder: parse_version(folder.name[8:]),
)
STORED = json.loads((FOLDER / "answers.json").read_text())
answers_of = runpy.run_path(str(HERE / "released.py"))["answers_of"]

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning"),
    pytest.mark.filterwarnings("ignore::skgaze.exceptions.LeakageWarning"),
]


def load(name):
    return joblib.load(FOLDER / f"{name}.joblib")


def assert_holds(found, expected):
    """Later releases may add columns, but those that were there keep their values."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif any(isinstance(value, float) for value in expected):
        assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    else:
        assert found == expected


def ask(name, stored):
    return answers_of(name, stored, load("trials"), STORED["y"])


@pytest.mark.parametrize("name", STORED["answers"])
def test_a_stored_object_gives_the_answers_that_it_gave(name):
    stored = load(name)
    assert repr(stored)
    assert_holds(ask(name, stored), STORED["answers"][name])


@pytest.mark.parametrize("name", STORED["answers"])
def test_it_still_does_after_being_stored_again(name, tmp_path):
    joblib.dump(load(name), tmp_path / "again.joblib")
    assert_holds(ask(name, joblib.load(tmp_path / "again.joblib")), STORED["answers"][name])


@pytest.mark.parametrize("name", [name for name in STORED["answers"] if "_pipeline" in name])
def test_a_stored_pipelines_clone_learns_the_same(name):
    twin = clone(load(name)).fit(load("trials"), STORED["y"])
    assert_holds(ask(name, twin), STORED["answers"][name])


@pytest.mark.parametrize("name", ["gallery", "search"])
def test_other_stored_estimators_clone_and_fit(name):
    stored = load(name)
    assert isinstance(stored, BaseEstimator)
    twin = clone(stored).fit(load("trials"), STORED["y"])
    assert twin.classes_.tolist() == sorted(set(STORED["y"]))


def test_a_stored_table_of_fits_opens():
    fits = sg.reports.read_fits(RELEASE / "fits.csv").iloc[::20]
    assert_holds(fits.to_dict("list"), STORED["answers"]["study"]["fits"])


@pytest.mark.parametrize(
    ("module", "names"), json.loads((RELEASE / "names.json").read_text()).items()
)
def test_released_names_import_from_where_they_were(module, names):
    imported = import_module(module)
    assert [name for name in names if not hasattr(imported, name)] == []


def test_a_pickled_gallery_converts_to_a_file_and_forgets_whom_it_removes(tmp_path):
    gallery, probes = load("gallery"), load("trials")
    gallery.save(tmp_path / "people")
    converted = sg.Gallery.load(tmp_path / "people")
    assert_allclose(converted.score_all(probes), gallery.score_all(probes), atol=1e-3)
    assert converted.threshold("search") == pytest.approx(gallery.threshold("search"), abs=1e-3)
    with pytest.raises(ValueError, match="stored without its number of saccades"):
        converted.enrol(probes[:1], converted.classes_[:1], add=True)
    trained_on = next(iter(gallery.cohort_))
    assert trained_on not in gallery.remove(trained_on).cohort_
