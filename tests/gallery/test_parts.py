"""A gallery's embedders, and what its file holds of each part."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.pipeline import Pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import skgaze as sg
from skgaze.gallery import _embedders, _scorer


def small():
    return sg.make_saccade_pipeline().set_params(pool__estimator__discriminant__n_components=30)


def fitted(embedding, recordings):
    return sg.Gallery(embedding).fit(recordings, recordings.metadata["observer"])


class Spread(sg.Embedder):
    """Learns the mean spread of the gaze, and counts recordings."""

    def fit(self, X, y):
        self.mean_ = 0
        self.mean_ = self.embed(sg.containers.as_trials(X))[0].mean(axis=0)
        return self

    def embed(self, X):
        spreads = [np.nanstd(np.diff(trial.positions, axis=0), axis=0) for trial in X]
        return np.log(spreads) - self.mean_, [len(trial) for trial in X]


def test_a_users_embedder_is_fused_saved_and_found_again(first_day, second_day, tmp_path):
    gallery, path = fitted([Spread(), sg.VelocityNetwork()], first_day), tmp_path / "gallery"
    scores = gallery.score_all(second_day[0])
    assert gallery.evidence_["sim0"] == 8
    for alone in (Spread(), sg.VelocityNetwork()):
        assert not np.allclose(fitted(alone, first_day).score_all(second_day[0]), scores)
    gallery.save(path)
    assert_allclose(sg.Gallery.load(path).score_all(second_day[0]), scores)
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(_embedders.KINDS, ("Spread", 1))
        with pytest.raises(ValueError, match=r"kind 'Spread', version 1.*import its class"):
            sg.Gallery.load(path)


@pytest.mark.parametrize("learned", [{1: 2.0}, pd.Series({"x": 2.0}), [{"x": np.ones(2)}]])
def test_an_embedder_that_a_file_would_change_is_not_saved(first_day, tmp_path, learned):
    gallery, path = fitted(Spread(), first_day), tmp_path / "gallery"
    gallery.embedders_[0].learned_ = plain = {"x": [np.float32(0.5), None, "deg"]}
    gallery.save(path)
    gallery.embedders_[0].learned_ = learned
    with pytest.raises(TypeError, match=r"whose learned_ is no array.*joblib"):
        gallery.save(path)
    assert sg.Gallery.load(path).embedders_[0].learned_ == plain


@pytest.mark.parametrize(
    "others", [[], [Spread()], [sg.VelocityNetwork(n_steps=9)], [sg.VelocityNetwork()] * 2]
)
def test_the_pretrained_threshold_is_not_lent_to_other_views(first_day, others):
    with pytest.raises(ValueError, match="threshold holds only for"):
        fitted(["pretrained saccades", *others], first_day)


@pytest.mark.filterwarnings("ignore:The set-up of .* differs")
@pytest.mark.parametrize("hosts_stay", [True, False])
def test_few_people_whose_scores_nothing_scales_accept_nobody_until_adapted_to(hosts_stay):
    gaze = sg.datasets.simulate_observers(30, 2, random_state=0).to_unit("deg")
    noisy = sg.Degrader(noise_deg=0.5, random_state=0).transform(gaze)
    y = gaze.metadata["observer"].to_numpy()
    gallery = fitted(Spread(), gaze[:16]).remove().enrol(gaze[16:24], y[16:24])
    gallery.set_params(false_accept_rate=0.05).calibrate(gaze[32:], y[32:])
    (gallery if hosts_stay else gallery.remove()).enrol(noisy[24:32], y[24:32])
    with pytest.warns(sg.exceptions.DataWarning, match="not the calibration's.*accept nobody"):
        found = gallery.decide(noisy[32:], y[24])
    assert set(found["reason"]) == {"no safe threshold"}
    if hosts_stay:
        assert set(gallery.decide(gaze[32:], y[16])["reason"]) <= {"no match", None}
    with pytest.warns(sg.exceptions.DataWarning, match="cannot lower the threshold"):
        found = gallery.set_params(adapt_from=2).decide(noisy[32:], y[24])
    assert set(found["reason"]) <= {"no match", None}


def test_a_file_keeps_its_constants_when_the_defaults_change(office, second_day, tmp_path):
    office.save(tmp_path / "gallery")
    with pytest.MonkeyPatch.context() as patch:
        for unit, constants in _scorer.USUAL_CONSTANTS.items():
            patch.setitem(_scorer.USUAL_CONSTANTS, unit, constants._replace(variance=(9, 0, 0)))
        patch.setitem(sg.TailCalibrator.__init__.__kwdefaults__, "tail", (5, 5, 5))
        patch.setitem(sg.SiteScorer.__init__.__kwdefaults__, "correlation", 0.9)
        loaded = sg.Gallery.load(tmp_path / "gallery")
        pd.testing.assert_frame_equal(loaded.decide(second_day[0]), office.decide(second_day[0]))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_global_setting_of_the_output_changes_no_answer(office, first_day, second_day, output):
    pytest.importorskip(output)
    with sklearn.config_context(transform_output=output):
        gallery = sg.Gallery.pretrained().enrol(first_day, first_day.metadata["observer"])
        scores = gallery.score_all(second_day[0])
    # Tables come in column order, which changes the order of 1,000 terms in single precision.
    assert_allclose(scores, office.score_all(second_day[0]), atol=1000 * np.finfo("f4").eps)
    assert len(gallery.embedding_.get_feature_names_out()) == len(gallery.templates_["sim0"])


def test_steps_around_the_pipeline_leave_its_evidence_and_weights(first_day, second_day, tmp_path):
    plain, X = fitted(small(), first_day), second_day[0]
    behind = fitted(Pipeline([*small().steps, ("same", FunctionTransformer())]), first_day)
    assert_allclose(behind.score_all(X), plain.score_all(X))
    assert fitted(make_union(small(), small()), first_day).evidence_ == plain.evidence_
    slower = fitted(Pipeline([("slower", sg.Resampler(125)), *small().steps]), first_day)
    slower.save(tmp_path / "gallery")
    loaded = sg.Gallery.load(tmp_path / "gallery")
    assert_allclose(loaded.score_all(X), slower.score_all(X), atol=1e-6)


def test_precomputed_vectors_need_no_fit_and_are_pooled_by_their_evidence():
    table = pd.DataFrame({"a": [4.0, 0, 1], "n": [3, 1, 2], "b": [0, 8.0, 1]})
    gallery = sg.Gallery(sg.PrecomputedEmbedder("n")).enrol(table, ["ann", "ann", "bob"])
    assert gallery.templates_["ann"].tolist() == [3, 2]
    assert gallery.evidence_ == {"ann": 4, "bob": 2}
    with pytest.raises(ValueError, match="one finite number, from 0"):
        gallery.enrol(table.assign(n=-1), "cy")


def test_the_default_embeddings_parameters_can_be_set():
    gallery = sg.Gallery().set_params(embedding__saccades__after_ms=32)
    assert gallery.embedding["saccades"].after_ms == 32
    with pytest.raises(ValueError, match="Pass an estimator"):
        sg.Gallery("precomputed").set_params(embedding__saccades__after_ms=32)


def test_unseen_people_are_scored_by_the_pretrained_model_itself(colleagues):
    people = colleagues.query("observer < 'sim4'")
    X, y = sg.make_trials(people, disjoint="session")
    _, scores = sg.UnseenPeople(2).cross_val_score_matrix(sg.Gallery.pretrained(), X, y)
    own = np.isin(y, ["sim0", "sim2"])
    first, later = own & (X.blocks == 0), own & (X.blocks == 1)
    expected = sg.Gallery.pretrained().enrol(X[first], y[first]).score_all(X[later])
    assert_allclose(scores.loc[np.flatnonzero(later), ["sim0", "sim2"]], expected, atol=1e-3)


def test_one_argument_gives_the_saccade_view_alone(first_day):
    gallery = sg.Gallery.pretrained(views="saccades").enrol(first_day[:8], "ann")
    assert [embedder.evidence_unit for embedder in gallery.embedders_] == ["saccades"]
    with pytest.raises(ValueError, match="views must be"):
        sg.Gallery.pretrained(views="network")
