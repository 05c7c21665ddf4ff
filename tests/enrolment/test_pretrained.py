"""The gallery that comes with skgaze, on simulated people and on real ones."""

import json
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance

import skgaze as sg
from skgaze.evaluation import equal_error_rate, rank_k_accuracy, score_matrix
from skgaze.exceptions import DataWarning

FILE = resources.files("skgaze.enrolment") / "pretrained.npz"
pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def names(recordings):
    return recordings.metadata["observer"].to_numpy()


def enrolled(recordings):
    return sg.Gallery.pretrained().enrol(recordings, names(recordings))


def test_it_is_small_and_holds_nobody():
    assert len(FILE.read_bytes()) <= 3e6
    with np.load(FILE) as archive:
        header = json.loads(archive["header"].tobytes())
        for member in ("templates", "training_templates", "calibration_probes"):
            assert archive[member].size == 0
    assert not any(header[key] for key in ("people", "training_people", "calibration_people"))
    assert (
        sg.Gallery.pretrained(false_accept_rate=0.001).threshold()
        > sg.Gallery.pretrained().threshold()
    )


def test_it_verifies_simulated_colleagues_on_another_day(office, second_day):
    X, y = second_day
    assert office.predict(X[:4]).tolist() == y[:4].tolist()
    assert office.verify(X, "sim1").tolist() == (y == "sim1").tolist()


def test_one_enrolled_person_raises_the_threshold_with_a_warning(office):
    usual = office._tails.plain.score_at(0.01)
    with pytest.warns(DataWarning, match="Enrol a second person"):
        assert office.remove(["sim1", "sim2", "sim3"]).threshold() > 2 * usual


@pytest.fixture(scope="module")
def bioeye(shared):
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet")
    return sg.Recordings.from_frame(frame[frame["stimulus"] == "TEX"], time="time_ms", unit="deg")


@pytest.fixture(scope="module")
def sittings(bioeye):
    return [bioeye[bioeye.metadata["session"].astype(int) == number] for number in (1, 2)]


def test_no_landmark_is_a_real_saccade(shared):
    background = sg.read(shared / "data" / "bioeye2015_background.parquet", unit="deg")
    embedding = sg.Gallery.pretrained().embedding_
    rows, (scale, discriminant) = embedding[:2].transform(background), embedding[2].estimator_
    real = scale.transform(pd.DataFrame(rows.values, columns=list(rows.names)))
    nearest = [distance.cdist([point], real).min() for point in discriminant.components_[::10]]
    assert min(nearest) > 0.5


def test_bioeye_readers_are_named_later_and_through_noise(sittings):
    first, second = sittings
    gallery, noisy = enrolled(first), sg.Degrader(noise_deg=0.1, random_state=0).transform(second)
    for probes, rank1, eer in ((second, 0.98, 0.003), (noisy, 0.9, 0.025)):
        scores = score_matrix(gallery, probes)
        assert rank_k_accuracy(names(second), scores) >= rank1
        assert equal_error_rate(names(second), scores) <= eer


@pytest.mark.parametrize("lengths_ms", [(60_000, 60_000), (60_000, 5000), (5000, 5000)])
def test_bioeye_strangers_are_accepted_at_the_rate_whatever_the_length(sittings, lengths_ms):
    def start(recordings, ms):
        return recordings if ms > 5000 else sg.make_windows(recordings, ms).query("window == 0")

    first, second = map(start, sittings, lengths_ms)
    gallery = enrolled(first[::2])
    accepted = gallery.score_all(second[1::2]) > gallery.threshold()
    assert 0.001 < accepted.mean() <= 0.015
    assert gallery.verify(second[::2], names(second[::2])).mean() > 0.5


def test_another_labs_people_are_named_and_two_of_them_keep_the_rate(gazecom45):
    early = pd.factorize(gazecom45.metadata["stimulus"], sort=True)[0] % 6 != 0
    gallery, probes = enrolled(gazecom45[early]), gazecom45[~early]
    scores = score_matrix(gallery, probes)
    assert rank_k_accuracy(names(probes), scores) >= 0.95
    assert equal_error_rate(names(probes), scores) <= 0.05
    everyone, vectors, accepted = gallery._people(), gallery._embed(probes).vectors, []
    for pair in gallery.classes_[:44].reshape(-1, 2):
        gallery._keep({name: everyone[name] for name in pair})
        strangers = vectors[~np.isin(names(probes), pair)]
        accepted.append(np.mean(gallery._matcher().scores(strangers) > gallery.threshold()))
    assert np.mean(accepted) <= 0.015
