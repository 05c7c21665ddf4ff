import gzip

import numpy as np
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.readers.formats import eyelink

PREAMBLE = ["** CONVERTED FROM a.edf", "MSG\t1 DISPLAY_COORDS 0 0 1279 1023"]


def sample(time, *xs, tail=None):
    eyes = "".join(f"\t{x:>7}\t{'.' if x == '.' else 300.0:>7}\t  900.0" for x in xs)
    return f"{time}{eyes}\t{tail or '.' * (1 + 2 * len(xs))}"


def block(*lines, eyes="LEFT", rate=250, extra=""):
    return [
        f"START\t1 \t{eyes}\tSAMPLES\tEVENTS",
        f"SAMPLES\tGAZE\t{eyes}\t{extra}RATE\t{rate:7.2f}\tTRACKING\tCR\tFILTER\t2",
        *lines,
        "END\t9 \tSAMPLES\tEVENTS\tRES\t  35.16\t  35.13",
    ]


def pair(time, x):
    return sample(time, x), sample(time + 4, x + 1)


@pytest.fixture
def asc(write):
    return lambda *lines, **options: sg.read(write("p1.asc", [*PREAMBLE, *lines]), **options)


def test_samples_screen_rate_and_eye_come_from_the_file(asc, xs, names):
    recordings = asc(*block(sample(100, 512.5), sample(104, "."), sample(108, 514), eyes="RIGHT"))
    assert xs(recordings) == [512.5, None, 514]
    assert recordings.time.tolist() == [100, 104, 108]
    assert recordings.screen == sg.Screen(1280, 1024)
    assert names(recordings, "observer", "eye", "sampling_rate") == [("p1", "right", 250)]


@pytest.mark.parametrize(
    ("eye", "expected"), [("auto", [11, None, 13, 14]), ("left", [1, None, None, 4])]
)
def test_the_eye_with_less_loss_is_taken_whole(asc, xs, eye, expected):
    rows = [sample(0, 1, 11), sample(4, ".", "."), sample(8, ".", 13), sample(12, 4, 14)]
    assert xs(asc(*block(*rows, eyes="LEFT\tRIGHT"), eye=eye)) == expected


@pytest.mark.parametrize("eye", ["auto", "left"])
def test_eyes_that_change_between_blocks_are_kept_apart(asc, xs, names, steps, eye):
    recordings = asc(
        "MSG\t0 TRIALID beach",
        *block(*pair(0, 10)),
        *block(*pair(500, 20), eyes="RIGHT"),
        *block(sample(900, 30, 80), sample(904, 31, 81), eyes="LEFT\tRIGHT"),
        eye=eye,
    )
    assert names(recordings, "eye") == [("left",), ("right",)]
    assert (xs(recordings), steps(recordings)) == ([10, 11, 30, 31, 20, 21], [1, 1, 1])


def test_the_column_count_may_change_or_fall_short_of_the_header(asc, xs):
    target = "... \t 5069.0\t 3637.0\t  577.5 ............."
    rows = [sample(0, 1), sample(4, 2, tail=target), "8\t3\t300\t900", sample(12, 4)]
    assert xs(asc(*block(*rows, extra="HTARGET\tVEL\t"))) == [1, 2, 3, 4]
    assert xs(asc(*block(*rows, eyes="LEFT\tRIGHT"), eye="right")) == [1, 2, 3, 4]
    rows = [sample(0, 1, 11), sample(4, 2, tail=target), sample(8, 3, 13)]
    assert xs(asc(*block(*rows, eyes="LEFT\tRIGHT"), eye="right")) == [11, None, 13]


@pytest.mark.parametrize(
    "row", ["4 . . 0.0", "4\t  NaN\t  NaN\t0.0\t...", "4\t100000000.0\t1e8\t0"]
)
def test_other_spacing_and_other_marks_of_loss_are_read(asc, xs, row):
    assert xs(asc(*block(sample(0, 1), row, "8   2,5   3,5  900,0"))) == [1, None, 2.5]


def test_velocities_are_not_taken_for_a_second_eye(write, xs):
    rows = [sample(1000 + 4 * t, t + 1.0, tail="12.5\t-3.0\t35.0\t35.1\t...") for t in range(3)]
    assert xs(sg.read(write("bare.txt", rows), eye="right")) == [1, 2, 3]


def test_whole_milliseconds_at_2000_hz_give_finite_speeds(asc):
    recordings = asc(*block(*(sample(t // 2, t + 1) for t in range(6)), rate=2000))
    assert recordings.time.tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    assert recordings.sampling_rates.tolist() == [2000]


@pytest.mark.parametrize("later", [8, 5000])
def test_no_step_joins_two_blocks(asc, steps, later):
    recordings = asc("MSG\t0 TRIALID a", *block(*pair(0, 10)), *block(*pair(later, 510)))
    assert (len(recordings), steps(recordings)) == (1, [1, 1])


def two_trials():
    return [
        "MSG\t0 TRIALID 1",
        *block(sample(0, 1), "MSG\t2 -14 !V IMGLOAD CENTER img/007.png", sample(4, 2)),
        "MSG\t9 !V TRIAL_VAR Picture old town",
        "MSG\t9 !V TRIAL_VAR subject 001",
        *block("MSG\t100 TRIALID 2", *pair(100, 3), "MSG\t105 !V IMGLOAD CENTER img/NA.png"),
        "MSG\t109 !V TRIAL_VAR Picture 08",
        "MSG\t109 !V TRIAL_VAR subject 001",
    ]


@pytest.mark.parametrize(
    ("options", "stimuli"),
    [
        ({}, ["1", "2"]),
        ({"stimulus": "picture"}, ["old town", "08"]),
        ({"stimulus_message": r"IMGLOAD .*/(\w+)"}, ["007", "NA"]),
    ],
)
def test_the_stimulus_comes_from_the_id_a_variable_or_a_message(asc, names, options, stimuli):
    recordings = asc(*two_trials(), **options)
    assert names(recordings, "observer", "stimulus") == [("001", name) for name in stimuli]
    assert recordings.n_samples.tolist() == [2, 2]


def test_messages_before_their_blocks_name_them(asc, names):
    lines = ["MSG\t0 show a", *block(*pair(0, 1)), "MSG\t50 show b", *block(*pair(100, 3))]
    assert names(asc(*lines, stimulus_message="show (.)"), "stimulus") == [("a",), ("b",)]


def test_trials_divide_one_long_block(asc):
    lines = block(sample(0, 1), "MSG\t1 TRIALID a", *pair(4, 2), "MSG\t9 TRIALID b", *pair(12, 4))
    assert asc(*lines).n_samples.tolist() == [3, 2]


def test_trial_numbers_shared_by_observers_warn_of_leakage(write, tmp_path):
    for name in "ab":
        write(f"{name}/s.asc", two_trials())
    with pytest.warns(DataWarning, match="order of presentation"):
        sg.read(tmp_path, pattern="{observer}/s.asc")
    assert len(sg.read(tmp_path, pattern="{observer}/s.asc", stimulus="Picture")) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stimulus": "image"}, "no TRIAL_VAR 'image'.*picture, subject"),
        ({"stimulus_message": "VIDEO"}, "No message matches"),
    ],
)
def test_a_stimulus_that_is_not_there_is_refused(asc, options, message):
    with pytest.raises(ValueError, match=message):
        asc(*two_trials(), **options)


def test_events_label_their_samples_and_a_blink_takes_its_saccade(asc):
    rows = [sample(4 * t, "." if t == 5 else t + 1) for t in range(8)]
    events = ["EFIX L   0\t4\t8", "ESACC L  8\t12\t8", "EBLINK L 20\t20\t4", "ESACC L  16\t24\t12"]
    labels = asc(*block(*rows, *events))[0].labels.tolist()
    assert labels == ["fixation"] * 2 + ["saccade"] * 2 + ["blink"] * 3 + [""]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_any_text_in_a_message_is_harmless(write, xs, encoding):
    message = 'MSG\t2 "tecnología\n2 more lines\n1984\nEND. Start again'
    lines = block(sample(0, 1), message, sample(4, 2))
    assert xs(sg.read(write("a.asc", lines, encoding=encoding, end="\r\n"))) == [1, 2]


def test_coordinates_around_the_centre_are_moved_to_the_corner(asc):
    recordings = asc("MSG\t1 GAZE_COORDS -400.0 -300.0 400.0 300.0", *block(*pair(0, -10)))
    assert (recordings.screen, recordings[0].x[0]) == (sg.Screen(800, 600), 390)


def test_the_result_does_not_depend_on_chunks_or_gzip(write, monkeypatch, tmp_path):
    random = np.random.default_rng(0)
    truth, lines = [], []
    for number, eyes in enumerate(["LEFT\tRIGHT", "RIGHT", "LEFT\tRIGHT"]):
        values = random.integers(1, 999, (20, len(eyes.split())))
        rows = [sample(1000 * number + 4 * t, *xs) for t, xs in enumerate(values)]
        lines += block(*rows, eyes=eyes)
        truth += values[:, -1].tolist()
    path = tmp_path / "a.asc.gz"
    path.write_bytes(gzip.compress(write("a.asc", lines).read_bytes()))
    for size in (1, 333, 1 << 20):
        monkeypatch.setattr(eyelink, "_CHUNK_CHARACTERS", size)
        recordings = sg.read(path, eye="right")
        assert recordings.positions[:, 0].tolist() == truth
        assert recordings.n_samples.tolist() == [20, 20, 20]


def test_a_block_without_end_is_read_with_a_warning(asc, xs):
    with pytest.warns(DataWarning, match="no END"):
        assert xs(asc(*block(*pair(0, 1))[:-1])) == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join([*block(*pair(0, 1))[:-1], "8\t  512.0\t  3"]), "truncated"),
        ("\n".join(block(sample(0, 1), "4\t5x2.0\t3.0\t9.0", sample(8, 1))), "Line 4 is a damaged"),
        ("\n".join(block(sample(0, 1), "4\t512.0", sample(8, 1))), "Line 4 is a damaged"),
        ("\n".join(block("EFIX L   0\t4\t8")), "no samples.*only events"),
        ("\n".join(block(sample(0, 1))).replace("GAZE", "HREF"), "HREF.*-sg"),
        ("SR_RESEARCH_1000FILE\n\0\1\2", "EDF file.*edf2asc"),
    ],
)
@pytest.mark.usefixtures("no_plugins")
def test_an_unusable_file_is_refused_with_the_way_out(write, text, message):
    with pytest.raises(ValueError, match=f"bad.asc: .*{message}"):
        sg.read(write("bad.asc", [text], end=""))


def test_variables_may_be_listed_once_and_given_by_position(write, names):
    lines = ["MSG\t1 TRIAL_VAR_LABELS block Image"]
    for start, image in ((1000, "b.png"), (2000, "a.png")):
        lines += [f"MSG\t{start} TRIALID {start}", f"{start}\t1.0\t2.0\t3.0\t..."]
        lines += [f"MSG\t{start} !V TRIAL_VAR_DATA 1 {image}"]
    recordings = sg.read(write("a.asc", lines), stimulus="image")
    assert names(recordings, "stimulus") == [("b.png",), ("a.png",)]


def test_trial_result_closes_a_trial_but_not_the_sitting(asc, names):
    lines = ["MSG\t0 TRIALID a", *pair(0, 1), "MSG\t5 TRIAL_RESULT 0", sample(8, 3)]
    lines += ["MSG\t9 !V TRIAL_VAR subject 7", "MSG\t9 TRIALID b", *pair(12, 4)]
    recordings = asc(*block(*lines, "MSG\t17 TRIAL_RESULT 0", "MSG\t17 !V TRIAL_VAR subject 7"))
    assert names(recordings, "observer", "stimulus") == [("7", "a"), ("7", "(none)"), ("7", "b")]
    assert recordings.n_samples.tolist() == [2, 1, 2]


def test_each_block_has_its_own_prescaler(asc, xs):
    scaled = block("PRESCALER\t10", "VPRESCALER\t100", sample(0, 5125), sample(4, -32768))
    recordings = asc(*scaled[:-2], "4\t-32768\t-32768\t0", scaled[-1], *block(*pair(100, 300)))
    assert xs(recordings) == [512.5, None, 300, 301]


@pytest.mark.parametrize("place", [0, 3, 4, 5], ids=["before", "within", "last", "after"])
def test_numbers_in_a_messages_later_lines_are_no_samples(asc, xs, place):
    lines = block(*pair(80_000, 1))
    lines[place:place] = ["MSG\t80000 targets:", "1 200 150", "2\t640\t870", "START of the task"]
    assert xs(asc("MSG\t1 TRIALID a", *lines, *block(*pair(90_000, 3)))) == [1, 2, 3, 4]
