"""A small file for every built-in reader. Each holds XS at 100 Hz, unless it is given others."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

XS = (500, 510, None, 530)
WRITERS = {}


def writes(name):
    return lambda writer: WRITERS.setdefault(name, writer)


def spellings(x):
    """Give pixels as they are, in thousands, in hundreds as degrees, and as that direction."""
    angle = np.radians(x / 100)
    return {"x": x, "n": x / 1000, "deg": x / 100, "sin": np.sin(angle), "cos": np.cos(angle)}


def table(name, file, header, row, lost, above=(), separator="\t"):
    """Declare a text format by its rows, with a field for the time and one of the `spellings`."""

    def writer(write, xs=XS):
        rows = [
            (lost if x is None else row).format(
                i=i, ms=1000 + 10 * i, us=10**6 + 10**4 * i, s=1 + i / 100, **spellings(x or 0)
            )
            for i, x in enumerate(xs)
        ]
        lines = [line.replace("|", separator) for line in [*above, header, *rows] if line]
        return write(file, lines)

    WRITERS[name] = writer


table("tidy", "a.csv", "time|x|y", "{ms}|{x}|300", "{ms}||", separator=",")
table(
    "arff",
    "a.arff",
    "@DATA",
    "{us},{x},300",
    "{us},0,0",
    ["@RELATION gaze", *(f"@ATTRIBUTE {name} NUMERIC" for name in ("time", "x", "y"))],
)
table("eyelink", "a.asc", "MSG|999 go", "{ms}|{x}.0|300.0|900.0|...", "{ms}|   .|   .|    0.0|...")
table(
    "data-viewer",
    "a.txt",
    "RECORDING_SESSION_LABEL|TIMESTAMP|AVERAGE_GAZE_X|AVERAGE_GAZE_Y",
    "s1|{ms}|{x}|300",
    "s1|{ms}|.|.",
)
table(
    "gorilla",
    "a.csv",
    "participant_id|spreadsheet_row|time_stamp|type|x_pred|y_pred|zone_name|zone_width|zone_height\n"
    "7|3|990|zone|0|0|screen|1000|600",
    "7|3|{ms}|prediction|{x}|300||0|0",
    "7|3|{ms}|prediction||||0|0",
    separator=",",
)
table("tobii", "a.tsv", "Recording timestamp|Gaze point X|Gaze point Y", "{ms}|{x}|300", "{ms}||")
table(
    "tobii-eprime",
    "a.gazedata",
    "Subject|Session|TETTime|XGazePosLeftEye|YGazePosLeftEye|ValidityLeftEye|TrialId|Stimulus",
    "007|2|{ms}|{n}|0.3|1|1|owl",
    "007|2|{ms}|0.9|0.3|2|1|owl",
)
table(
    "tobii-sdk",
    "a.csv",
    "device_time_stamp|left_gaze_point_on_display_area|left_gaze_point_validity",
    '{us}|"({n}, 3e-1)"|1',
    '{us}|"(nan, nan)"|0',
    separator=",",
)
table(
    "tobii-pygaze",
    "a_TOBII_output.tsv",
    "TimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft|PupilSizeLeft\n995|go",
    "{ms}||{x}|300|1|3.1",
    "{ms}||900|300|0|-1",
    ["pygaze initiation report start", "display resolution: 1000x600"],
)
table(
    "gazepoint",
    "a.csv",
    "TIME|BPOGX|BPOGY|BPOGV",
    "{s}|{n}|0.3|1",
    "{s}|0.9|0.3|0",
    separator=",",
)
table(
    "gazepoint-fpog",
    "a.csv",
    "TIME|FPOGX|FPOGY|FPOGID|FPOGV",
    "{s}|{n}|0.3|1|1",
    "{s}|0.9|0.3|1|0",
    separator=",",
)
table(
    "eyetribe",
    "a.tsv",
    "timestamp|time|state|rawx|rawy|avgx|avgy|Lrawx|Lrawy\nMSG|2024-01-01 10:00:00.0|995|go",
    "2024-01-01 10:00:00.0|{ms}|7|{x}|300|1|2|{x}|310",
    "2024-01-01 10:00:00.0|{ms}|6|900|300|1|2|0.0|0.0",
)
table(
    "smi-idf",
    "a.txt",
    "Time|Type|Trial|L POR X [px]|L POR Y [px]",
    "{us}|SMP|1|{x}|300",
    "{us}|SMP|1|0|0",
    ["## [iView]"],
)
table(
    "smi-begaze",
    "a.txt",
    "RecordingTime [ms]|Point of Regard Left X [px]|Point of Regard Left Y [px]",
    "{ms}|{x}|300",
    "{ms}|-|-",
)
table(
    "pupil-core",
    "gaze_positions.csv",
    "gaze_timestamp|confidence|norm_pos_x|norm_pos_y",
    "{s}|0.9|{n}|0.3",
    "{s}|0.1|0.9|0.3",
    separator=",",
)
table(
    "pupil-cloud",
    "gaze.csv",
    "recording id|timestamp [ns]|gaze x [px]|gaze y [px]|worn",
    "r|{us}000|{x}|300|1",
    "r|{us}000|900|300|0",
    separator=",",
)
table(
    "gazebase",
    "S_1001_S1_TEX.csv",
    "n|x|y|val|dP|lab",
    "{ms}|{deg}|3|0|900|1",
    "{ms}|9|3|4|0|-1",
    separator=",",
)
table(
    "gazebase-vr",
    "S_1001_S1_4_TEX.csv",
    "n|x|y|lx|ly|rx|ry|xT",
    "{ms}|{deg}|3|{deg}|3|{deg}|3|0",
    "{ms}|NaN|NaN|NaN|NaN|NaN|NaN|0",
    separator=",",
)
table("bioeye", "ID_001_1.txt", "SAMPLE|X DEGREE|Y DEGREE|VALIDITY", "{i} {deg} 3 1", "{i} 9 3 0")
table(
    "varjo",
    "a.csv",
    "raw_timestamp|status|gaze_forward_x|gaze_forward_y|gaze_forward_z",
    "{us}000|2|{sin}|0|{cos}",
    "{us}000|0|0|0|1",
    separator=",",
)
table(
    "vive",
    "a.csv",
    "time_stamp(ms)|eye_valid_L|gaze_direct_L.x|gaze_direct_L.y|gaze_direct_L.z",
    "{ms}|31|-{sin}|0|{cos}",
    "{ms}|8|0|0|1",
    separator=",",
)


@writes("bids")
def bids(write):
    columns = ["timestamp", "x_coordinate", "y_coordinate"]
    sidecar = {"SamplingFrequency": 100, "Columns": columns, "x_coordinate": {"Units": "pixel"}}
    name = "set/sub-01_task-view_recording-eye1_physio"
    write(f"{name}.json", [json.dumps(sidecar)])
    return write(f"{name}.tsv", [(10 * i, x or "n/a", 300) for i, x in enumerate(XS)]).parent


@writes("mit1003")
def mit1003(write):
    path = write("ya/owl.mat", [])
    gaze = np.array([(x - 128, 300) if x else (-1, -1) for x in XS], float)
    savemat(path, {"owl": {"DATA": {"eyeData": gaze}}})
    return path.parent


@writes("tobii-controller")
def tobii_controller(write, xs=XS, scale=1):
    """Write pixels of a 1000 x 600 window, counted from its centre, times `scale`."""
    header = ["TimeStamp", "GazePointXLeft", "GazePointYLeft", "PupilLeft", "ValidityLeft"]
    rows = [
        (10 * i, (x - 500) * scale, 150 * scale, 3.1, 1) if x else (10 * i, "nan", "nan", "nan", 0)
        for i, x in enumerate(xs)
    ]
    above = ["Recording resolution:\t1000 x 600", "", "Session Start"]
    return write("a.tsv", [*above, header, *rows, "TimeStamp\tEvent", "5.0\tgo", "Session End"])


def gzipped(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


@writes("tobii-glasses-3")
def glasses_3(write, xs=XS, one_eyed=()):
    lines = [{"type": "event", "timestamp": 0, "data": {}}]
    for i, x in enumerate(xs):
        eyes = {"eyeleft": {} if i in one_eyed else {"pupildiameter": 3}, "eyeright": {"p": 3}}
        data = {"gaze2d": [x / 1000, 0.3], **eyes} if x else {}
        lines.append({"type": "gaze", "timestamp": 1 + i / 100, "data": data})
    return gzipped(write("walk/gazedata", map(json.dumps, lines)))


@writes("tobii-glasses-2")
def glasses_2(write, xs=XS, one_eyed=()):
    lines = []
    for i, x in enumerate(xs):
        stamp = {"ts": 10**6 + 10**4 * i, "s": 0}
        lines += [
            stamp | {"ac": [0, -9.8, 0]},
            stamp | {"s": int(i in one_eyed), "gidx": i, "gd": [0, 0, 1], "eye": "left"},
            stamp | {"s": int(not x), "gidx": i, "gp": [(x or 900) / 1000, 0.3]},
        ]
    return gzipped(write("walk/segments/1/livedata.json", map(json.dumps, lines)))


@writes("eyetribe-json")
def eyetribe_json(write):
    lines = [{"category": "heartbeat", "statuscode": 200}]
    for i, x in enumerate(XS):
        gaze = {"raw": {"x": x or 900, "y": 300}, "avg": {"x": 1, "y": 2}}
        frame = gaze | {"lefteye": gaze, "righteye": gaze, "state": 7 if x else 8}
        lines.append({"category": "tracker", "values": {"frame": frame | {"time": 50 + 10 * i}}})
    return write("a.txt", map(json.dumps, lines))


@writes("jspsych")
def jspsych(write):
    gaze = [{"x": x, "y": x and 300, "t": 5 + 10 * i} for i, x in enumerate(XS)]
    trials = [{"trial_type": "webgazer-calibrate"}, {"stimulus": "owl", "webgazer_data": gaze}]
    return write("a.json", [json.dumps(trials, indent=1)])


@writes("titta")
def titta(write):
    """Copy a file of invented gaze, which pandas' own to_hdf wrote as Titta calls it."""
    pytest.importorskip("h5py")
    return shutil.copyfile(Path(__file__).parent / "data/titta.h5.gz", write("a.h5.gz", []))


@writes("iohub")
def iohub(write, status=(0, 2, 22, 0), sessions=({},), binocular=True, messages=()):
    """Write pixels from the window's centre, with the same samples in each session."""
    h5py = pytest.importorskip("h5py")
    path = write("a.hdf5", [])
    common = [("session_id", "u1"), ("time", "f8"), ("status", "u1")]
    one = np.zeros(4 * len(sessions), [*common, ("eye", "u1"), ("gaze_x", "f4"), ("gaze_y", "f4")])
    two = [(f"{side}_gaze_{axis}", "f4") for side in ("left", "right") for axis in "xy"]
    two = np.zeros(len(one), common + two)
    for rows in (one, two):
        rows["session_id"] = np.arange(len(rows)) // 4 + 1
        rows["time"] = np.resize([1, 1.01, 1.02, 1.03], len(rows))
        rows["status"] = np.resize(status, len(rows))
    one["gaze_x"] = two["left_gaze_x"] = np.resize([0, 10, 20, 30], len(one))
    one["eye"], two["right_gaze_x"] = 22, two["left_gaze_x"] + 100
    one["gaze_y"] = two["left_gaze_y"] = two["right_gaze_y"] = 150
    texts = [(name, "S64") for name in ("code", "name", "user_variables")]
    with h5py.File(path, "w") as file:
        events = file.create_group("data_collection/events")
        events["eyetracker/MonocularEyeSampleEvent"] = one[:0] if binocular else one
        events["eyetracker/BinocularEyeSampleEvent"] = two if binocular else two[:0]
        events["experiment/MessageEvent"] = np.array(list(messages), [*common[:2], ("text", "S64")])
        file["data_collection/session_meta_data"] = np.array(
            [(n, f"code{n}", "", json.dumps(fields)) for n, fields in enumerate(sessions, 1)],
            [common[0], *texts],
        )
    return path


def xdf_stream(number, kind, channels, times, rows, footer):
    """Write one stream's chunks: a length, a tag, the stream's number and the content."""
    described = "".join(
        "<channel>{}</channel>".format("".join(f"<{k}>{v}</{k}>" for k, v in channel.items()))
        for channel in channels
    )
    text = kind == "Markers"
    header = (
        f"<info><name>{kind}{number}</name><type>{kind}</type><nominal_srate>100</nominal_srate>"
        f"<channel_count>{len(rows[0])}</channel_count><desc><channels>{described}</channels>"
        f"</desc><channel_format>{'string' if text else 'double64'}</channel_format></info>"
    )
    samples = struct.pack("<BI", 4, len(rows))
    for time, row in zip(times, rows, strict=True):
        values = bytes([1, len(row[0])]) + row[0].encode() if text else np.float64(row).tobytes()
        samples += struct.pack("<Bd", 8, time) + values
    chunks = [(2, header.encode()), (4, struct.pack("<dd", 1, 0)), (3, samples)]
    return b"".join(
        struct.pack("<BIHI", 4, len(content) + 6, tag, number) + content
        for tag, content in [*chunks, *footer * [(6, b"<info><n>1</n></info>")]]
    )


@writes("xdf")
def xdf(write, name="a.xdf", gazes=None, times=(1, 1.01, 1.02, 1.03), footer=True, kind="Gaze"):
    """Write EEG, markers and gaze. Each of `gazes` is a stream's channels and its rows."""
    pytest.importorskip("pyxdf")
    channels = [
        {"label": f"c{axis}", "eye": "left", "type": f"Screen{axis}", "unit": "pixels"}
        for axis in "XY"
    ]
    streams = [
        ("EEG", [{"label": "x"}, {"label": "y"}], [1, 1.01], [[7, 8], [9, 8]]),
        ("Markers", [], [0.9, 1.015], [["show owl"], ["show fox"]]),
        *(
            (kind, described, times, rows)
            for described, rows in gazes or [(channels, [[x or np.nan, 300] for x in XS])]
        ),
    ]
    path = write(name, [])
    content = (xdf_stream(n, *stream, footer) for n, stream in enumerate(streams, 1))
    path.write_bytes(b"XDF:" + b"".join(content))
    return path


@pytest.fixture
def sample(write):
    """Write the sample of a reader, by the reader's name."""
    return lambda reader, **changes: WRITERS[reader](write, **changes)
