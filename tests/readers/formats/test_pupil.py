import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning


def test_pupil_core_applies_confidence_and_breaks_at_one_eye(write, tmp_path, xs, steps):
    lines = [
        "gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y,base_data",
        *("10.000,0,0.9,0.30,0.5,9.99-0 10.01-1", "10.004,0,0.9,0.31,0.5,10.0-0 10.01-1"),
        *("10.008,0,0.9,0.70,0.5,10.008-1", "10.012,0,0.5,0.71,0.5,10.012-1"),
    ]
    write("gaze_positions.csv", lines)
    write("pupil_positions.csv", ["timestamp,eye_id,confidence,norm_pos_x,norm_pos_y", "1,0,1,2,3"])
    recordings = sg.read(tmp_path)
    assert (xs(recordings), steps(recordings)) == ([0.3, 0.31, 0.7, None], [0.01])
    assert xs(sg.read(tmp_path, min_confidence=0.4))[-1] == 0.71


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("r/info.json", ['{"wearer_name": "007"}']),
        ("sections.csv", ["section id,recording id,wearer name", "s,r,007"]),
    ],
)
def test_pupil_cloud_loses_blinks_and_finds_the_wearer(write, tmp_path, xs, names, name, lines):
    header = "section id,recording id,timestamp [ns],gaze x [px],gaze y [px],worn,fixation id"
    rows = [
        f"s,r,{1_685_088_813_175_076_015 + 5_000_000 * t},{600 + t},400,{flags}"
        for t, flags in enumerate(["1.0,1,", "1.0,,", "1.0,,1", "0.0,,"])
    ]
    write("r/gaze.csv", [f"{header},blink id", *rows])
    write(name, lines)
    recordings = sg.read(tmp_path)
    assert (xs(recordings), recordings.time.tolist()) == ([600, 601, None, None], [0, 5, 10, 15])
    assert recordings[0].labels[:3].tolist() == ["fixation", "saccade", "blink"]
    assert names(recordings, "observer", "session") == [("007", "r")]


def test_pupil_core_gaze_on_a_surface_is_read_only_by_itself(write, tmp_path, xs):
    header = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y"
    write("gaze_positions.csv", [header, "10,0.9,0.3,0.5", "10.005,0.9,0.4,0.5"])
    header = "world_timestamp,gaze_timestamp,x_norm,y_norm,on_surf,confidence"
    rows = ["10,10,0.7,0.5,True,0.9", "10,10.005,0.8,0.5,True,0.1"]
    write("surfaces/gaze_positions_on_surface_a.csv", [header, *rows])
    header = "start_timestamp,duration,norm_pos_x,norm_pos_y,confidence"
    write("fixations.csv", [header, "10,100,0.3,0.5,0.9"])
    write("surfaces/fixations_on_surface_a.csv", [header, "10,100,0.3,0.5,0.9"])
    write("blinks.csv", ["id,start_timestamp,duration,confidence", "1,10,0.2,0.9"])
    with pytest.warns(DataWarning, match="Skipped .*positions_on_surface_a.csv: It accompanies"):
        assert xs(sg.read(tmp_path)) == [0.3, 0.4]
    recordings = sg.read(tmp_path / "surfaces")
    assert (xs(recordings), recordings.sampling_rates) == ([0.7, None], pytest.approx(200))


@pytest.mark.parametrize(
    ("place", "unit"), [("on surface", "normalized"), ("in reference image", "px")]
)
def test_pupil_cloud_enrichments_are_samples(write, xs, place, unit):
    header = ["section id", "recording id", "timestamp [ns]", "fixation id"]
    header += [f"gaze position {place} {axis} [{unit}]" for axis in "xy"]
    rows = [["s", "r", 0, 1, 0.5, 0.4], ["s", "r", 5_000_000, "", "", ""]]
    recordings = sg.read(write("gaze.csv", [header, *rows], ","))
    assert (xs(recordings), recordings.unit, recordings.time[1]) == ([0.5, None], unit, 5)


def test_pupil_cores_older_table_of_pupils_is_no_gaze(write):
    header = "timestamp,index,id,confidence,norm_pos_x,norm_pos_y,diameter"
    with pytest.raises(ValueError, match="no tracker's known format"):
        sg.read(write("a.csv", [header, "10,0,1,0.9,0.5,0.5,30"]))


def test_pupil_core_gaze_needs_no_base_data(write, steps):
    header = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data"
    assert steps(sg.read(write("a.csv", [header, "10,1,0.3,0.5,", "10.005,1,0.4,0.5,"]))) == [0.1]


def test_neon_player_has_neither_section_nor_worn(write, tmp_path, xs, names):
    header = "recording id,timestamp [ns],gaze x [px],gaze y [px],fixation id,blink id"
    write("gaze.csv", [header, "r,0,600,400,1,", "r,5000000,601,400,,1"])
    write("info.json", ['{"wearer_name": "w"}'])
    header = ",".join(f"gaze position on surface {axis} [normalized]" for axis in "xy")
    surface = write("gaze_positions_on_surface_a.csv", [f"timestamp [ns],{header}", "0,0.2,0.4"])
    with pytest.warns(DataWarning, match="on_surface_a.csv: It accompanies"):
        recordings = sg.read(tmp_path)
    assert (xs(recordings), names(recordings, "observer")) == ([600, None], [("w",)])
    assert (xs(sg.read(surface)), sg.read(surface).unit) == ([0.2], "normalized")
