import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
pytestmark = pytest.mark.filterwarnings("ignore:.*kept no sample")


def gaze(moves, rate=250, lost=(), noise=0.01):
    """Simulate 3 s in degrees, with a half-cosine for each (onset, duration, dx, dy)."""
    time = np.arange(3 * rate) * 1000 / rate
    positions = np.random.default_rng(0).normal(0, noise, (len(time), 2))
    for onset, duration, *shift in moves:
        phase = np.clip((time - onset) / duration, 0, 1)
        positions += np.outer((1 - np.cos(np.pi * phase)) / 2, shift)
    for start, stop in lost:
        positions[(time >= start) & (time < stop)] = np.nan
    return sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=rate)


def kinds(events):
    return "".join(events["event"].str[0])


SACCADE = (500, 40, 6, 8)
BLINK = [(1500, 60, 1, -12), (1600, 120, -1, 12)]


@pytest.mark.parametrize("rate", [250, 500, 1000])
def test_a_saccade_has_the_measures_of_its_closed_form(rate):
    events = sg.event_table(gaze([SACCADE], rate))
    assert kinds(events) == "fsf"
    saccade = events.iloc[1]
    assert saccade["onset_ms"] == pytest.approx(500, abs=5)
    assert saccade["duration_ms"] == pytest.approx(40, abs=8)
    # The onset is where speed passes a fifth of its peak, so the slow first step can be missing.
    missed = (1 - np.cos(np.pi * max(0, saccade["onset_ms"] - 500) / 40)) / 2
    assert saccade["amplitude"] == pytest.approx(10 * (1 - missed), abs=0.05)
    assert saccade["peak_speed"] == pytest.approx(np.pi / 2 * 10 / 0.040, rel=0.03)
    assert saccade["direction"] == pytest.approx(np.degrees(np.arctan2(8, 6)), abs=0.5)
    assert_allclose(events[["mean_x", "mean_y"]].iloc[::2], [[0, 0], [6, 8]], atol=0.01)
    assert events["duration_ms"].sum() == pytest.approx(3000 - 1000 / rate)


def test_pixels_become_degrees_only_where_the_screen_is_known():
    degrees = gaze([SACCADE, *BLINK]).replace(screen=SCREEN)
    pixels = degrees.to_unit("px")
    assert_frame_equal(sg.event_table(pixels), sg.event_table(degrees), atol=1e-6)
    bare = sg.event_table(pixels.replace(screen=None))
    assert (kinds(bare), set(bare["unit"])) == ("fsfbf", {"px"})
    assert bare["amplitude"][1] == pytest.approx(10 * 25.3, rel=0.02)


@pytest.mark.parametrize("detector", ["adaptive", "ivt", "judd"])
@pytest.mark.parametrize("lost", [[], [(1540, 1640)]])
@pytest.mark.parametrize("rate", [120, 1000])
def test_a_blink_is_one_blink_whether_or_not_it_is_marked_as_lost(detector, lost, rate):
    events = sg.event_table(gaze([SACCADE, *BLINK], rate, lost), detector)
    assert kinds(events) == "fsfbf"
    assert_allclose(events.loc[3, ["onset_ms", "duration_ms"]].tolist(), [1500, 220], atol=20)
    assert events.loc[3, ["amplitude", "peak_speed"]].isna().all()


def test_a_blink_written_as_a_far_position_is_a_blink():
    events = sg.event_table(gaze([(1501, 1, -24, -3), (1801, 1, 24, 3)]), "ivt")
    assert kinds(events) == "fbf"


@pytest.mark.parametrize(
    "moves",
    [
        [(1500, 40, 0, -8), (1740, 40, 0, 8)],  # A look down and back, with a fixation between.
        [(1500, 40, 8, 0), (1640, 40, -8, 0)],  # A quick look aside.
        [(1500, 40, 0, -12), (1640, 24, 0, 3)],  # An overshoot and its correction.
    ],
)
def test_saccades_that_turn_back_are_no_blink(moves):
    assert kinds(sg.event_table(gaze(moves))) == "fsfsf"


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        ((1500, 1512), "fsf"),
        ((1500, 1650), "fsfbf"),
        ((1500, 2500), "fsff"),
        ((2900, 3000), "fsf"),
        ((516, 524), "ff"),
    ],
)
def test_a_loss_is_a_dropout_a_blink_or_nothing_by_its_length(lost, expected):
    recordings = gaze([SACCADE], lost=[lost])
    assert kinds(sg.event_table(recordings, "ivt")) == expected
    if lost[1] - lost[0] > 25:  # Leaving out the rows is the same as marking them.
        rows = sg.Recordings.from_frame(recordings.to_frame().dropna(), unit="deg")
        assert kinds(sg.event_table(rows, "ivt")) == expected


def test_labels_decide_all_kinds_and_a_blink_takes_the_saccade_around_it():
    labels = ["Fixation", "Saccade", "PSO", "Pursuit", "Blink", "Saccade", "Fixation"]
    frame = gaze([], lost=[(1700, 1800)]).to_frame()
    frame["label"] = np.repeat(labels, [100, 10, 5, 200, 85, 75, 275])
    frame["time"] += 7000
    events = sg.event_table(sg.Recordings.from_frame(frame, unit="deg"), "labels")
    assert kinds(events) == "fsbbf"
    assert events["first_sample"].tolist() == [0, 100, 315, 400, 475]
    assert (events["onset_ms"][1], events["timestamp_ms"][1]) == (400, 7400)


def test_metadata_follows_its_recording_through_chunks(simulated):
    recordings = simulated.replace(metadata=simulated.metadata.assign(event="onset"))
    whole = sg.event_table(recordings)
    assert (whole["recording_event"] == "onset").all()
    assert whole["stimulus"].tolist() == simulated.metadata["stimulus"][whole["recording"]].tolist()
    many = sg.Recordings.concat([recordings] * (1 + 2**20 // recordings.offsets[-1]))
    last = sg.event_table(many).tail(len(whole)).reset_index(drop=True)
    assert_frame_equal(last.drop(columns="recording"), whole.drop(columns="recording"))


def test_without_time_there_is_no_speed_and_without_samples_no_row():
    with pytest.warns(DataWarning, match="sampling rate is unknown"):
        events = sg.event_table([np.empty((0, 2)), [[1, 1]], gaze([SACCADE])[0].positions])
    assert (kinds(events), set(events["recording"])) == ("fsf", {2})
    assert events[["onset_ms", "duration_ms", "peak_speed"]].isna().all(axis=None)
    assert sg.event_table(gaze([], lost=[(0, 3000)])).columns.equals(events.columns)
    with pytest.raises(ValueError, match="tells no events apart"):
        sg.event_table(gaze([]), "none")


@given(st.integers(0, 2**32), st.integers(2, 300), st.sampled_from([30, 250, 1000]))
def test_events_never_overlap_and_amplitudes_are_the_tables(seed, n, rate):
    rng = np.random.default_rng(seed)
    positions = (rng.standard_cauchy((n, 2)) * 0.05).cumsum(axis=0)
    positions[(rng.random(n) < 0.05).cumsum() % 3 == 2] = np.nan
    recordings = sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=rate)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        events = sg.event_table(recordings, "ivt")
        marked = sg.FixationRemover("ivt").fit_transform(recordings)
    first, last = events[["first_sample", "last_sample"]].to_numpy().T
    assert (first < last).all()
    assert (first[1:] >= last[:-1]).all()
    assert events[["start_x", "end_x"]].notna().all(axis=None)
    amplitudes = sg.SaccadeAmplitudes().fit_transform(marked)[0]
    assert_allclose(amplitudes, events.query("event == 'saccade'")["amplitude"])


def test_saccades_agree_with_gazecoms_coders_on_held_out_observers(gazecom):
    held_out = pd.factorize(gazecom.metadata["observer"].astype(str), sort=True)[0] % 2 == 1
    found, coded = (
        sg.event_table(gazecom[held_out][::5], detector).query("event == 'saccade'")
        for detector in ("adaptive", "labels")
    )
    assert len(found) == pytest.approx(len(coded), rel=0.15)
    for measure in ("amplitude", "peak_speed"):
        assert found[measure].median() == pytest.approx(coded[measure].median(), rel=0.1)


def test_amplitudes_take_a_metric_and_can_keep_blinks():
    marked = sg.FixationRemover("ivt").transform(gaze([SACCADE, *BLINK]))
    blocks = sg.SaccadeAmplitudes(lambda start, end: abs(end - start).sum(axis=1))
    assert_allclose(blocks.fit_transform(marked)[0], [14], rtol=0.02)
    assert len(sg.SaccadeAmplitudes(drop_blinks=False).fit_transform(marked)[0]) == 3
    with pytest.warns(DataWarning, match="1 of 1 saccade are dropped"):
        outside = sg.SaccadeAmplitudes(sg.HyperbolicMetric(5, (0, 0))).fit_transform(marked)
    assert outside.sizes.tolist() == [0]
    with pytest.raises(ValueError, match="Put a FixationRemover first"):
        blocks.fit_transform(gaze([SACCADE]))


def test_the_gpd_chain_runs_on_amplitudes(simulated):
    X, y = sg.make_trials(simulated, n_stimuli=6, n_trials=4, disjoint=None, random_state=0)
    chain = sg.make_gpd_pipeline().set_params(lengths=sg.SaccadeAmplitudes()).fit(X, y)
    saccades = sg.event_table(X[0]).query("event == 'saccade'")
    assert len(chain[:2].transform(X)[0]) == len(saccades)
    assert set(chain.predict(X)) <= set(y)


@pytest.mark.parametrize("order", [1, -1])
def test_a_blink_stops_short_of_the_loss_at_a_recordings_end(order):
    x = np.r_[np.zeros(100), np.full(25, np.nan), np.zeros(3), np.full(400, np.nan)][::order]
    gaze = sg.Recordings.from_arrays([np.c_[x, x]], unit="deg", sampling_rate=250)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        blinks = sg.event_table(gaze, "ivt").query("event == 'blink'")
    expected = [99, 127] if order == 1 else [400, 428]
    assert blinks[["first_sample", "last_sample"]].to_numpy().tolist() == [expected]


def labelled(recordings, labels, counts):
    frame = recordings.to_frame().assign(label=np.repeat(labels, counts))
    return sg.event_table(sg.Recordings.from_frame(frame, unit="deg"), "labels")


@pytest.mark.parametrize("lost_label", ["blink", "fixation"])
def test_labelled_events_last_for_all_of_their_samples(lost_label):
    labels = ["fixation", "saccade", "fixation", lost_label, "fixation"]
    counts = np.array([125, 11, 264, 25, 325])
    events = labelled(gaze([SACCADE], lost=[(1600, 1700)]), labels, counts)
    assert kinds(events) == "fsfbf"
    assert_allclose(events["duration_ms"], 4 * counts)
    assert_allclose(events["onset_ms"], 4 * (counts.cumsum() - counts))


@pytest.mark.filterwarnings("ignore:.*below 100 Hz")
def test_a_saccade_of_one_sample_has_its_row():
    recordings = gaze([(985, 30, 5, 0)], rate=50)
    events = labelled(recordings, ["fixation", "saccade", "fixation"], [50, 1, 99])
    assert (kinds(events), events["duration_ms"].tolist()) == ("fsf", [1000, 20, 1980])
    assert events.loc[1, ["amplitude", "peak_speed"]].tolist() == pytest.approx([5, 125], rel=0.02)
    marked = recordings.replace(kept=np.arange(150) == 50)
    assert sg.SaccadeAmplitudes().transform(marked)[0] == pytest.approx([5], rel=0.02)
    assert kinds(sg.event_table(recordings, lambda recording: np.arange(150) == 50)) == "fsf"


def test_a_dropout_does_not_split_a_labelled_saccade():
    events = labelled(
        gaze([SACCADE], lost=[(520, 524)]), ["fixation", "saccade", "fixation"], [125, 11, 614]
    )
    assert kinds(events) == "fsf"
    assert events["amplitude"][1] == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("detector", ["adaptive", "ivt", "judd", "labels"])
def test_a_saccade_that_either_end_cuts_has_no_row(detector):
    frame = gaze([(-20, 50, 8, 0), (1500, 40, 0, 5), (2970, 50, -8, 0)]).to_frame()
    frame["label"] = np.repeat(["saccade", "fixation"] * 2 + ["saccade"], [8, 367, 11, 357, 7])
    recordings = sg.Recordings.from_frame(frame, unit="deg")
    amplitudes = sg.event_table(recordings, detector).query("event == 'saccade'")["amplitude"]
    assert_allclose(amplitudes, [5], rtol=0.06)  # A fixed threshold misses the slow edges.
    marked = sg.FixationRemover(detector).transform(recordings)
    assert_allclose(sg.SaccadeAmplitudes().transform(marked)[0], amplitudes)


@pytest.mark.filterwarnings("ignore:.*below 100 Hz")
@pytest.mark.parametrize("rate", [15, 25, 30])
@pytest.mark.parametrize(("n_lost", "expected"), [(1, "f"), (4, "fbf")])
def test_one_dropped_frame_is_no_blink(rate, n_lost, expected):
    assert kinds(sg.event_table(gaze([], rate, [(999, 999 + n_lost * 1000 / rate)]))) == expected


@pytest.mark.parametrize("name", ["max_blink_ms", "min_fixation_ms"])
def test_a_limit_of_nan_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} must be a number.*got NaN"):
        sg.event_table(gaze([]), **{name: np.nan})
