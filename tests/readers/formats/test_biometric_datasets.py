import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

GAZEBASE = ["n,x,y,val,xT,yT,dP,lab", "0,0,0,0,NaN,NaN,900,1", "1,-1,-1,0,NaN,NaN,900,2"]
GAZEBASE += ["2,7.5,2,4,NaN,NaN,0,-1", "3,NaN,NaN,4,NaN,NaN,0,0"]
BIOEYE = ["SAMPLE\t X DEGREE\t Y DEGREE\t VALIDITY\t X STIMULUS\t Y STIMULUS"]
BIOEYE += ["0    0.0000    0.0000  1   NaN   NaN", "1  -28.5000    3.0000  0   NaN   NaN"]
BIOEYE += ["2    1.2500    3.0000  1   NaN   NaN"]


def test_gazebase_is_in_degrees_whatever_the_files_name(write, xs):
    recordings = sg.read(write("renamed.csv", GAZEBASE))
    assert (xs(recordings), recordings.unit) == ([0, -1, None, None], "deg")
    assert recordings[0].labels.tolist() == ["fixation", "saccade", "blink", ""]
    assert recordings.sampling_rates.tolist() == [1000]


def test_gazebases_rounds_and_sittings_are_both_sessions(write, tmp_path, names):
    for name in ("Round_1/S_1042_S1_HSS", "Round_1/S_1042_S2_VD1", "Round_9/S_9042_S1_HSS"):
        write(f"{name}.csv", GAZEBASE)
    assert names(sg.read(tmp_path), "observer", "session", "stimulus", "round") == [
        ("042", "R1S1", "HSS", 1),
        ("042", "R1S2", "VD1", 1),
        ("042", "R9S1", "HSS", 9),
    ]


def test_gazebase_vr_has_three_gazes(write, xs, names):
    rows = ["n,x,y,lx,ly,rx,ry,xT,yT,zT", "0,0,0,1,0,-1,0,0,0,1", "4.01,,,2,0,,,0,0,1"]
    path = write("S_3104_S2_1_VRG.csv", rows)
    assert (xs(sg.read(path)), xs(sg.read(path, eye="left"))) == ([0, None], [1, 2])
    assert names(sg.read(path), "observer", "session", "stimulus") == [("104", "R3S2", "VRG")]


def test_bioeye_counts_samples_at_250_hz(write, xs, names):
    recordings = sg.read(write("TEX_1year_dv/ID_009_3.txt", BIOEYE))
    assert (xs(recordings), recordings.time.tolist()) == ([0, None, 1.25], [0, 4, 8])
    assert names(recordings, "observer", "session", "stimulus") == [("009", "3", "TEX")]
    assert recordings.unit == "deg"


def test_bioeyes_unlabelled_probes_are_not_one_person(write, tmp_path, names):
    for number in (1, 17):
        write(f"RAN_30min_ev/ID_xxx_{number}.txt", BIOEYE)
    with pytest.warns(DataWarning, match="each file counts as one"):
        recordings = sg.read(tmp_path)
    assert names(recordings, "observer") == [("ID_xxx_1",), ("ID_xxx_17",)]
    assert "session" not in recordings.metadata
