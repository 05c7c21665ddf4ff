import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.reports import write_csv

HEADER = ["observer", "stimulus", "time_ms", "x", "y"]
CLEAN = pd.DataFrame(
    {
        "observer": ["001"] * 3 + ["NA"] * 3,
        "stimulus": "old town",
        "time": [996.0, 1000, 1004] * 2,
        "x": [1200.5, np.nan, 12.25, 3, 4, 5],
        "y": [7.0, np.nan, 8, 9, 10, 11],
    }
)
TEXT = CLEAN.rename(columns={"time": "time_ms"}).to_csv(index=False, lineterminator="\n")
SEMICOLONS = TEXT.replace(",", ";").replace(".", ",")
TRACKERS = [("a", 100), ("b", 700)]
FIRST, _, BODY = TEXT.partition("\n")


def assert_clean(recordings):
    pd.testing.assert_frame_equal(recordings.to_frame(), CLEAN, check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(TEXT, id="plain"),
        pytest.param(TEXT.replace(",", "\t"), id="tabs"),
        pytest.param(TEXT.replace(",", "|"), id="bars"),
        pytest.param(TEXT.replace(",", " , "), id="padded"),
        pytest.param(SEMICOLONS, id="decimal commas"),
        pytest.param(SEMICOLONS.replace("1200,5", "1.200,5"), id="thousands points"),
        pytest.param(TEXT.replace("1200.5", '"1,200.5"'), id="thousands commas"),
        pytest.param(f"Gaze x y of 2024\n\nBy lab 3,,,,\n{TEXT}", id="title"),
        pytest.param(f"Participant ID,IMAGE,Time (ms),Gaze X,gazeY\n{BODY}", id="other names"),
        pytest.param(TEXT.replace("\nNA", "\n\n,,,,\n  \nNA", 1) + "\n\n", id="blank rows"),
        pytest.param(TEXT.replace("\nNA", f"\n{FIRST}\nNA", 1), id="repeated header"),
        pytest.param(TEXT.replace("\n", ",\n"), id="trailing separator"),
        pytest.param("\ufeff" + TEXT.replace("\n", "\r\n"), id="windows"),
        pytest.param(TEXT.replace("\n", "\r"), id="carriage returns"),
        pytest.param(TEXT.rstrip(), id="no last line end"),
        pytest.param(CLEAN.to_csv(), id="index column"),
        pytest.param(CLEAN.to_csv(sep=" ", na_rep="NA", index=False), id="spaces"),
        pytest.param(CLEAN.assign(pupil=range(6)).to_csv(index=False), id="further column"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(write, text):
    assert_clean(sg.read(write("gaze.csv", [text], end="")))


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "gzip", "utf-16"])
def test_other_containers_give_the_clean_result(tmp_path, kind):
    path = tmp_path / f"gaze.{kind}"
    if kind == "parquet":
        CLEAN.set_axis(list("uvwxyz")).to_parquet(path)
    elif kind == "xlsx":
        pytest.importorskip("openpyxl")
        CLEAN.to_excel(path, index=False, startrow=2)
    elif kind == "gzip":
        path.write_bytes(gzip.compress(TEXT.encode()))
    else:
        path.write_text(TEXT, encoding=kind)
    assert_clean(sg.read(path))


def test_every_sheet_of_a_workbook_is_read_or_reported(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"remark": ["fine"]}).to_excel(book, sheet_name="notes", index=False)
        for name, part in CLEAN.groupby("observer"):
            part.to_excel(book, sheet_name=name, index=False)
    with pytest.warns(DataWarning, match="Skipped .*sheet notes"):
        assert_clean(sg.read(tmp_path / "book.xlsx"))


def test_an_error_cell_of_a_workbook_is_named_as_in_a_csv_file(tmp_path, xs):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("x", "y"), (1, 2), ("#N/A", 2), (3, 2)]:
        book.active.append(row)
    book.active["A9"].number_format = "0.0"  # A formatted cell is no sample.
    book.save(tmp_path / "a.xlsx")
    assert xs(sg.read(tmp_path / "a.xlsx")) == [1, None, 3]
    book.active["A3"] = "#DIV/0!"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=r"a\.xlsx: Column 'x' .* line 3 has '#DIV/0!'"):
        sg.read(tmp_path / "a.xlsx")


def test_names_that_all_look_like_numbers_stay_text(write, names):
    path = write("a.tsv", [HEADER, ["001", "1e3", 0, 1, 2], ["002", "07.50", 0, 1, 2]])
    assert names(sg.read(path), "observer", "stimulus") == [("001", "1e3"), ("002", "07.50")]


def test_two_spellings_of_a_name_are_kept_apart_and_reported(write):
    rows = [[name, "s", t, 1, 2] for t, name in enumerate(["p01", "P1", "Zo\u00eb", "Zoe\u0308"])]
    with pytest.warns(DataWarning, match="one observer: 'p01' and 'P1'"):
        recordings = sg.read(write("a.tsv", [HEADER, *rows]))
    assert recordings.metadata["observer"].tolist() == ["p01", "P1", "Zo\u00eb"]


def is_plain_name(name):
    """An apostrophe before a formula's first character is the guard that write_csv puts there."""
    return name and not name.startswith(("''", "'="))


@settings(max_examples=25)
@given(
    positions=st.lists(st.tuples(*[st.floats(1, 5000) | st.just(np.nan)] * 2), max_size=8),
    observer=st.text("01aNAn/é ,;\"'=", min_size=1).map(str.strip).filter(is_plain_name),
    marks=st.sampled_from([",.", ";,", ";.", "\t,", "\t.", ",,"]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, positions, observer, marks):
    points = np.array([(3.5, 4.25), *positions])
    frame = pd.DataFrame({"observer": observer, "x": points[:, 0], "y": points[:, 1]})
    path = tmp_path_factory.mktemp("round") / "trip.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    recordings = sg.read(path)
    points[np.isnan(points).any(axis=1)] = np.nan
    np.testing.assert_allclose(recordings.positions, points, rtol=1e-13)
    assert recordings.metadata["observer"].tolist() == [observer]


@pytest.mark.parametrize("mark", [".", "-", "n/a", "N/A", "", "NaN", "Null"])
def test_a_mark_in_place_of_a_number_is_lost(write, xs, mark):
    path = write("a.tsv", [["t", "x", "y"], [0, 500, 400], [4, mark, mark], [8, 502, 401]])
    assert xs(sg.read(path)) == [500, None, 502]


@pytest.mark.parametrize("pair", [(0, 0), (-1, -1), (-1280, -1024), (1e8, 1e8), (-32768, -32768)])
def test_a_placeholder_is_lost_and_gives_no_step(write, xs, steps, pair):
    path = write("a.tsv", [["t", "x", "y"], [0, 500, 400], [4, *pair], [8, 502, 401]])
    with pytest.warns(DataWarning, match="taken as lost"):
        recordings = sg.read(path)
    assert xs(recordings) == [500, None, 502]
    assert steps(recordings) == []


def test_the_edge_of_the_screen_and_the_centre_in_degrees_are_positions(write, xs):
    assert xs(sg.read(write("a.tsv", ["x\ty", "0\t400", "-1\t3", "-20\t-30"]))) == [0, -1, -20]
    assert xs(sg.read(write("b.tsv", ["x\ty", "0\t0", "-1\t-1"]), unit="deg")) == [0, -1]


def test_a_validity_flag_loses_a_plausible_position(write, xs):
    path = write("a.tsv", ["x\ty\tValid", "5\t4\tTRUE", "6\t4\t0", "7\t4\t1"])
    assert xs(sg.read(path)) == [5, None, 7]


def test_an_empty_row_of_bare_positions_is_a_lost_sample(write, xs):
    assert xs(sg.read(write("a.csv", ["x,y", "5,4", ",", "7,4"]))) == [5, None, 7]


def test_units_are_taken_from_the_names(write):
    recordings = sg.read(write("a.csv", ["Time [µs],X (°),Y (°)", "0,0,0", "4000,1,1"]))
    assert (recordings.unit, recordings.time.tolist()) == ("deg", [0, 4])


def test_a_unit_that_contradicts_the_file_is_not_applied(write):
    with pytest.warns(DataWarning, match="stated to be in px"):
        assert sg.read(write("a.csv", ["x_px,y_px", "1,2"]), unit="deg").unit == "px"


def test_columns_are_named_by_options(write, names):
    path = write("a.csv", ["Who,what,clock,h,v,x", "a,s,0,1,2,9", "a,s,0.004,3,4,8"])
    options = {"observer": "who", "stimulus": "what", "time": "clock", "x": "h", "y": "v"}
    recordings = sg.read(path, **options, time_unit="s")
    assert names(recordings, "observer", "stimulus", "sampling_rate") == [("a", "s", 250)]
    assert recordings.positions.tolist() == [[1, 2], [3, 4]]


def test_columns_that_describe_a_recording_become_metadata(write, names):
    rows = [
        ["a", "s", 4 * step, step + 1, 2, tracker, age, code, step]
        for tracker, age, code in (("fast", 31, "007"), ("slow", 32, "008"))
        for step in range(12)
    ]
    recordings = sg.read(write("a.tsv", [[*HEADER, "tracker", "age", "code", "pupil"], *rows]))
    assert names(recordings.query("age > 31"), "tracker", "code") == [("slow", "008")]
    assert "pupil" not in recordings.metadata


@pytest.mark.parametrize(("eye", "expected"), [("auto", [9, 8, 7]), ("left", [1, None, 3])])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_eyes_are_never_interleaved(write, xs, layout, eye, expected):
    pairs = list(zip([0, 4, 8], [1, "", 3], [9, 8, 7], strict=True))
    if layout == "wide":
        lines = ["t,x_left,y_left,x_right,y_right", *(f"{t},{a},5,{b},5" for t, a, b in pairs)]
    else:
        lines = ["t,eye,x,y", *(f"{t},L,{a},5\n{t},Right,{b},5" for t, a, b in pairs)]
    assert xs(sg.read(write("a.csv", lines), eye=eye)) == expected


@pytest.mark.parametrize("order", ["by time", "shuffled"])
def test_two_trackers_rows_are_never_interleaved(write, steps, order):
    rows = [[4 * t, name, start + t, 5, t % 3] for t in range(20) for name, start in TRACKERS]
    if order == "shuffled":
        rows = np.random.default_rng(0).permutation(rows).tolist()
    recordings = sg.read(write("a.tsv", [["t", "tracker", "x", "y", "phase"], *rows]))
    assert sorted(recordings.metadata["tracker"]) == ["a", "b"]
    assert steps(recordings) == [1] * 38


def test_eyes_with_unknown_names_are_pointed_out(write):
    with pytest.warns(DataWarning, match="Which eye is meant by 0, 1"):
        assert len(sg.read(write("a.csv", ["eye,t,x,y", "0,0,1,2", "1,0,5,5"]))) == 1


def test_a_zeroed_eye_does_not_halve_the_good_one(write):
    path = write("a.csv", ["lx,ly,rx,ry", "0,0,800,600", "790,600,802,600"])
    with pytest.warns(DataWarning, match="taken as lost"):
        assert sg.read(path).positions.tolist() == [[800, 600], [802, 600]]


def timed(write, times, heading="time"):
    rows = [[time, number + 1, 5] for number, time in enumerate(times)]
    return sg.read(write("timed.tsv", [[heading, "x", "y"], *rows]))


def test_time_that_runs_backwards_is_put_in_order(write, xs):
    recordings = timed(write, [0, 8, 4, 12])
    assert (xs(recordings), recordings.sampling_rates[0]) == ([1, 3, 2, 4], 250)


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        ([0, 0, 1, 1, 2, 2], 2000),
        (np.cumsum([4, 4, 4, 8] * 50), 200),
        (np.arange(90) * 1000 / 30, 30),
        (np.round(np.arange(200) * 1000 / 60), 60),
        (np.round(np.arange(200) * 1000 / 120), 120),
    ],
)
def test_the_rate_is_true_however_the_stamps_are_rounded(write, steps, times, rate):
    recordings = timed(write, times)
    assert recordings.sampling_rates[0] == pytest.approx(rate, rel=0.005)
    assert steps(recordings) == [1] * (len(times) - 1)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_nanoseconds_past_a_floats_precision_keep_every_digit(write, ending):
    start = 1_685_088_813_175_076_015
    path = write("a.csv", ["t_ns,x,y", f"{start},1,2", f"{start + 5_000_001},1,2{ending}"])
    assert sg.read(path).time.tolist() == pytest.approx([0, 5.000001], abs=1e-9)


def test_dates_are_timestamps(write):
    stamps = ["2024-02-01T10:00:00.996", "2024-02-01 10:00:01"]
    assert timed(write, stamps, "timestamp").time.tolist() == [0, 4]


def test_a_rate_too_low_for_saccades_gives_a_warning(write):
    with pytest.warns(DataWarning) as caught:
        sg.FixationRemover().fit_transform(timed(write, np.arange(90) * 1000 / 30))
    assert any("rate" in str(warning.message) for warning in caught)


def test_blinks_at_any_place_are_read_and_an_empty_recording_is_reported(write, steps):
    shapes = {"starts": "..12", "ends": "12..", "all": "....", "pairs": "12.12"}
    rows = [["a", name, 4 * t, x, 5] for name, xs in shapes.items() for t, x in enumerate(xs)]
    with pytest.warns(DataWarning, match="lost in 1 recording: a on all"):
        recordings = sg.read(write("a.tsv", [HEADER, *rows]))
    assert (len(recordings), steps(recordings)) == (4, [1, 1, 1, 1])


def test_fixations_in_place_of_samples_are_pointed_out(write):
    path = write("a.csv", ["x,y,duration_ms", "1,2,180", "90,2,240", "40,9,310"])
    with pytest.warns(DataWarning, match="look like fixations.*'none'"):
        assert len(sg.read(path).time) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x,y\n0,1,2\n4,about 3,2\n", "'x' must hold numbers.*line 3 has 'about 3'"),
        ("t;x;y\n996;1;2\n1.004;3;2\n", "Line 3 has '1.004'.*fraction or thousands"),
        ("t,x,y\n996,1,2\n1.004,3,2\n", "Line 3 has '1.004'.*fraction or thousands"),
        ("t,x,y\n0,1,5,2,5\n", "Line 2 has 5 cells for 3 column names"),
        ("x,y,X\n0,1,2\n", "Several columns could be x"),
        ("subject,participant,x,y\na,b,1,2\n", "could be observer: 'subject', 'participant'"),
        ("x_px,y_deg\n1,2\n", "mix deg, px"),
        ("observer,x,y\na,1,2\n,3,4\n", "observer is empty in line 3"),
        ("x,y,validity\n1,2,4\n", "Line 2 has the validity '4'"),
        ("image,t,x,y\na,0,1,2\nTotal,,1,2\n", "last row is a summary"),
        ("image,t,x,y\na,0,1,2\nTotal,4\n", "last row is a summary"),
        ("t,x,y\n0,1,2\n4,1", "truncated"),
        ("t,x,y\n", "header but no gaze samples"),
        ("t,x,y\n0,1.5,2\n4,(2.82),2\n", r"line 3 has '\(2.82\)'.*negative numbers in brackets"),
        ("x,y\n(2.82),(1.5)\n(2.8),(1.4)\n", "negative numbers in brackets"),
        ("t,x,y\n0,yes,no\n", "no numbers below"),
        ("t,h,v\n0,1,2\n", "no columns 'x' and 'y'.*columns are t, h, v"),
        ("time,x,y\n0,1,2\n0.001,1,2\n", "time_unit"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_file_and_the_cause(write, text, message):
    with pytest.raises(ValueError, match=f"bad.csv: .*{message}"):
        sg.read(write("bad.csv", [text], end=""))


def test_the_decimal_option_settles_an_ambiguous_number(write):
    path = write("a.csv", ["t;x;y", "996;1;2", "1.000;3;2"])
    assert sg.read(path, decimal=",").time.tolist() == [996, 1000]


def test_decimal_commas_are_found_below_a_long_loss(write):
    path = write("a.csv", ["t;x;y", *(f"{4 * t};;" for t in range(400)), "1600;1,5;2,25"])
    assert sg.read(path).positions[-1].tolist() == [1.5, 2.25]


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
def test_another_encoding_is_asked_for_and_then_read(write, encoding):
    path = write("a.csv", ["observer,x,y", "Zoë,1,2"], encoding=encoding)
    with pytest.raises(ValueError, match=r"(?i)set encoding"):
        sg.read(path)
    assert sg.read(path, encoding=encoding).metadata["observer"].tolist() == ["Zoë"]


def test_a_misspelt_column_option_lists_the_columns(write):
    with pytest.raises(ValueError, match=r"no column 'who' for observer.*observer, stimulus"):
        sg.read(write("a.csv", [TEXT]), observer="who")


def test_recordings_survive_a_trip_through_csv(write, simulated):
    part = simulated[:2]
    text = io.StringIO()
    part.to_frame().to_csv(text, index=False)
    back = sg.read(write("a.csv", [text.getvalue()]))
    np.testing.assert_allclose(back.positions, part.positions)
    np.testing.assert_array_equal(back[1].labels, part[1].labels)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("TrackLoss", "FALSE", "TRUE"),
        ("is_blink", 0, 1),
        ("GazeValid", "True", "False"),
        ("gaze_validity", "1.0", "0.0"),
        ("Left Validity", "Valid", "Invalid"),
    ],
)
def test_a_column_of_loss_is_applied_under_its_usual_names(write, xs, name, good, bad):
    rows = [["x", "y", name], [5, 4, good], [6, 4, bad], [7, 4, good]]
    assert xs(sg.read(write("a.tsv", rows))) == [5, None, 7]


@pytest.mark.parametrize(
    ("name", "good", "bad", "expected"),
    [("validity", 0, 4, None), ("confidence", 0.9, 0.2, None), ("status", 7, 3, 6)],
)
def test_a_column_of_loss_that_is_open_to_doubt_is_named(write, xs, name, good, bad, expected):
    with pytest.warns(DataWarning, match=name):
        recordings = sg.read(write("a.tsv", [["x", "y", name], [5, 4, good], [6, 4, bad]]))
    assert xs(recordings) == [5, expected]


def test_flags_by_eye_and_for_both_reach_the_gaze(write, xs):
    rows = ["x,y,validity_l,validity_r", "5,4,1,1", "6,4,0,1", "7,4,0,0"]
    assert xs(sg.read(write("a.csv", rows))) == [5, 6, None]
    assert xs(sg.read(write("b.csv", ["lx,ly,rx,ry,valid", "1,2,3,4,1", "1,2,3,4,0"]))) == [1, None]


@pytest.mark.parametrize(
    ("column", "sample", "event", "time"), [("event", "", "key", 5), ("type", "gaze", "MSG", 8)]
)
def test_event_rows_are_neither_samples_nor_loss(write, xs, column, sample, event, time):
    rows = [[0, 1, 5, sample], [4, 2, 5, sample], [time, "", "", event]]
    rows += [[12, 3, 5, sample], [16, "", "", sample], [20, 4, 5, sample]]
    with pytest.warns(DataWarning, match=f"event in column '{column}'"):
        recordings = sg.read(write("a.tsv", [["t", "x", "y", column], *rows]))
    assert xs(recordings) == [1, 2, 3, None, 4]


@pytest.mark.parametrize("event", ["blink", "5", "image on"])
def test_a_lost_sample_may_carry_a_label_or_a_message(write, xs, event):
    rows = ["t,x,y,event", "0,1,5,", "4,2,5,", f"8,,,{event}", "12,3,5,"]
    assert xs(sg.read(write("a.csv", rows))) == [1, 2, None, 3]


@pytest.mark.parametrize(
    "header", ["X,GazeX,GazeY", "X,x,y", "X,left_x,left_y", "Y,gaze_x,gaze_y", "x,x_px,y_px"]
)
def test_a_row_number_is_not_the_gaze(write, xs, header):
    path = write("a.csv", [header, "1,500,4", "2,510,4", "3,505,4"])
    assert xs(sg.read(path)) == [500, 510, 505]


def test_a_second_pair_that_is_called_gaze_is_pointed_out(write, xs):
    with pytest.warns(DataWarning, match="not from 'GazeX'"):
        assert xs(sg.read(write("a.csv", ["X,Y,GazeX,GazeY", "9,9,500,4"]))) == [9]


@pytest.mark.parametrize(
    "lines", [['"x" "y"', '"7" 500 4', '"9" NA NA'], ["x\ty", "1\t500\t4", "2\tNA\tNA"]]
)
def test_rs_row_names_have_no_heading(write, xs, lines):
    assert xs(sg.read(write("a.txt", lines))) == [500, None]


def test_blocks_below_their_own_titles_are_one_table(write, xs):
    lines = ["Block 1", "t,x,y", "0,1,5", "4,,", "End", "", "Block,2", "t,x,y", "8,3,5", "End"]
    with pytest.warns(DataWarning, match="several blocks"):
        assert xs(sg.read(write("a.csv", lines))) == [1, None, 3]


def test_no_step_leads_from_one_titled_block_to_the_next(write, steps):
    lines = ["Trial 1", "t,x,y", "0,1,5", "4,2,5", "Trial 2", "t,x,y", "8,500,5", "12,501,5"]
    with pytest.warns(DataWarning, match="several blocks"):
        assert steps(sg.read(write("a.csv", lines))) == [1, 1]


@pytest.mark.parametrize("line", ["Trial 2", "t,event", "t,y,x"])
def test_text_among_the_samples_is_not_blamed_on_the_decimal_mark(write, line):
    with pytest.raises(ValueError, match=r"Line 4 is text.*several blocks"):
        sg.read(write("a.csv", ["t,x,y", "0,1,5", "4,2,5", line, "8,3,5"]))


@pytest.mark.parametrize("line", ["MSG\t5\tstart", "# trial 2"])
def test_remarks_neither_count_as_loss_nor_make_a_table_an_eyelink_file(write, xs, line):
    lines = ["time\tpupil\tx\ty", "0\t9\t1\t5", line, "4\t9\t2\t5"]
    with pytest.warns(DataWarning, match="# or MSG"):
        assert xs(sg.read(write("a.tsv", lines))) == [1, 2]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("EyeFound", 1, 0),
        ("gaze_ok", 1, -1),
        ("Tracking Status", "Tracked", "Lost"),
        ("valid_gaze", 1, 0),
        ("eyes_closed", 0, 1),
        ("gaze_status", "Tracked", "NotTracked"),
    ],
)
def test_a_column_that_says_whether_the_eye_is_seen_is_applied(write, xs, name, good, bad):
    assert xs(sg.read(write("a.tsv", [["x", "y", name], [5, 4, good], [6, 4, bad]]))) == [5, None]


def test_a_rating_of_each_trial_is_no_flag_of_loss(write, xs, names):
    rows = ["stimulus,x,y,confidence,cue_validity", *["a,1,2,0.9,1"] * 3, *["b,1,2,0.1,0"] * 3]
    recordings = sg.read(write("a.csv", rows))
    assert (xs(recordings), names(recordings, "confidence")) == ([1] * 6, [(0.9,), (0.1,)])


def test_a_flag_that_loses_most_positions_is_doubted(write):
    with pytest.warns(DataWarning, match="'validity' marks most"):
        sg.read(write("a.csv", ["x,y,validity", *["5,4,0"] * 40, "5,4,1"]))


@pytest.mark.parametrize(
    "lines",
    [
        ["t,x,y,KeyPress", "0,1,5,", "4,2,5,", "5,,,a", "8,,,", "12,3,5,"],
        ["x,y,message", "1,5,", "2,5,", ",,go", "NA,NA,", "3,5,"],
    ],
    ids=["any name", "no clock"],
)
def test_a_column_that_no_sample_fills_marks_events(write, xs, lines):
    with pytest.warns(DataWarning, match="event in column"):
        assert xs(sg.read(write("a.csv", lines))) == [1, 2, None, 3]


@pytest.mark.parametrize("header", ["lx,ly,rx,ry", "x,y,pupil,distance"])
def test_without_a_clock_a_row_of_empty_cells_is_a_lost_sample(write, xs, header):
    lines = [header, "1,5,1,5", "", "2,5,2,5", ",,,", "NA,NA,NA,NA", "3,5,3,5", ",,,"]
    assert xs(sg.read(write("a.csv", lines))) == [1, 2, None, None, 3]


def test_a_flag_that_is_set_or_empty_is_doubted(write, xs):
    with pytest.warns(DataWarning, match="'valid' is empty beside some positions"):
        assert xs(sg.read(write("a.csv", ["x,y,valid", "5,4,1", "6,4,"]))) == [5, 6]


def test_rows_from_another_device_are_no_lost_samples(write, xs):
    rows = ["0,1,5,tracker", "4,2,5,tracker", "5,,,keyboard", "8,,,tracker", "12,3,5,tracker"]
    with pytest.warns(DataWarning, match="event in column 'source'"):
        assert xs(sg.read(write("a.csv", ["t,x,y,source", *rows]))) == [1, 2, None, 3]


def test_a_row_of_units_is_named(write):
    with pytest.raises(ValueError, match=r"Line 2 is text \('s px px'\).*row of units"):
        sg.read(write("a.csv", ["t,x,y", "s,px,px", "0,1,5", "4,2,5", "8,2,5"]))


def test_row_names_with_gaps_are_not_the_gaze(write, xs):
    path = write("a.csv", ["X,x,y", "3,500,5", "9,510,5"])
    assert (xs(sg.read(path)), xs(sg.read(path, x="X"))) == ([500, 510], [3, 9])


def test_row_names_that_nothing_can_replace_are_doubted(write):
    with pytest.warns(DataWarning, match="counts the rows"):
        sg.read(write("a.csv", ["X,horizontal,Y", *(f"{n},500,300" for n in range(1, 41))]))


def test_a_number_that_is_written_with_and_without_a_point_is_pointed_out(write):
    path = write("a.csv", ["stimulus,t,x,y", "1,0,1,2", "1.0,0,3,4", "10,0,5,6"])
    with pytest.warns(DataWarning, match=r"may spell one stimulus: '1' and '1.0'\.$"):
        sg.read(path)


@pytest.mark.parametrize(("separator", "mark"), [*zip(",\t |", "....", strict=True), (";", ",")])
@pytest.mark.parametrize("order", ["x y", "time x y", "x y time"])
@pytest.mark.parametrize("above", [[], ["# Recorded on a Monday morning", ""]])
def test_two_or_three_columns_need_no_header(write, separator, mark, order, above):
    x, y = np.random.default_rng(0).normal(500, 9, (2, 40)).round(2)
    x[5] = y[5] = np.nan
    rows = pd.DataFrame({"time": 4 * np.arange(40), "x": x, "y": y})[order.split()].to_numpy()
    lines = [separator.join(str(cell).replace(".", mark) for cell in row) for row in rows]
    with pytest.warns(DataWarning, match=f"columns are taken as {order.replace(' ', ', ')}"):
        recordings = sg.read(write("a.txt", [*above, *lines]), sampling_rate=250)
    np.testing.assert_array_equal(recordings.positions, np.column_stack([x, y]))
    assert recordings.time.tolist() == list(range(0, 160, 4))


@pytest.mark.parametrize(
    "lines",
    [
        ["pupil,area", "1,2", "3,4"],
        [",pupil,area", "0,1,2", "1,3,4"],
        ["5,6,3", "4,7,2", "6,5,3"],
        ["0,1,2,3", "4,2,3,4"],
    ],
    ids=["other names", "an index", "no clock", "four columns"],
)
def test_other_tables_of_numbers_are_not_guessed_at(write, lines):
    with pytest.raises(ValueError, match=r"no (header|columns)"):
        sg.read(write("a.csv", lines))


@pytest.mark.parametrize(
    "lines", [["1,2,", "3,1,", "2,5,", "", ""], ["0,1,2,", "4,3,1,", "8,2,5,"]]
)
def test_a_separator_or_blank_lines_at_the_end_of_bare_numbers_add_nothing(write, xs, lines):
    with pytest.warns(DataWarning, match="no header"):
        assert xs(sg.read(write("a.csv", lines))) == [1, 3, 2]


def test_bare_numbers_beside_an_export_are_no_observer(write, tmp_path):
    write("calibration.txt", ["100 100", "700 500"])
    write("ada.asc", ["** CONVERTED FROM a.edf", "0\t1\t2\t9\t..."])
    with pytest.warns(DataWarning, match=r"Skipped .*calibration"):
        assert len(sg.read(tmp_path)) == 1


def test_the_header_that_numpy_writes_names_the_columns(write):
    assert sg.read(write("a.txt", ["# x y", "1 2", "3 4"])).positions.tolist() == [[1, 2], [3, 4]]


def test_text_that_was_guarded_for_spreadsheets_reads_back(tmp_path):
    labels = ["-10deg", "+5", "=x", "@b", "'a", "plain"]
    frame = pd.DataFrame({"stimulus": labels, "-side": labels, "x": 1, "y": 2})
    with (tmp_path / "a.csv").open("wb") as file:
        write_csv(frame, file)
    metadata = sg.read(tmp_path / "a.csv").metadata
    assert metadata["stimulus"].tolist() == metadata["-side"].tolist() == labels
