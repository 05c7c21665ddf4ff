"""MIT1003's loaders, on files written here in the database's layout."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import skgaze as sg
from skgaze.datasets import fetch_mit1003, load_mit1003
from skgaze.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")

LONG = "i05june05_" + "street_" * 9 + "p1010"
GAZE = np.column_stack([np.arange(725.0), np.full(725, 100.0)])
GAZE[3] = -130, -140


def save(path, *entries):
    data = np.empty((1, len(entries)), dtype=[("eyeData", object), ("other", object)])
    for column, entry in enumerate(entries):
        data[0, column] = entry, 1
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {path.stem[:63]: {"DATA": data, "imgName": path.stem}}, do_compression=True)


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "DATA"
    save(folder / "CNG" / f"{LONG}.mat", GAZE, GAZE + 50)
    save(folder / "ya" / "i64011654.mat", np.column_stack([GAZE, np.arange(725) % 4]))
    savemat(folder / "ya_shuff_stimnames.mat", {"names": ["a", "b"]})
    savemat(folder / "ya_CalibrationData.mat", {"points": np.eye(2), "errors": 1})
    (folder / "ya.data").write_text("calibrated")
    return folder


@pytest.mark.parametrize("load", [load_mit1003, sg.read])
@pytest.mark.parametrize("zipped", [False, True])
def test_three_seconds_are_placed_on_the_screen(data, load, zipped):
    path = shutil.make_archive(data, "zip", data.parent, "DATA") if zipped else data
    with pytest.warns(DataWarning) as caught:
        recordings = load(path)
    cut, assumed = (str(warning.message) for warning in caught)
    assert "past the 720th" in cut
    assert "assumed to be 1024 x 768" in assumed
    assert recordings.metadata.to_numpy().tolist() == [
        ["CNG", LONG, "MIT1003", 240],
        ["ya", "i64011654", "MIT1003", 240],
    ]
    expected = GAZE[:720] + 128
    expected[3] = np.nan
    np.testing.assert_array_equal(recordings[0].positions, expected)
    assert recordings.screen == sg.Screen(1280, 1024)
    assert recordings[1].labels[:5].tolist() == ["fixation", *["saccade"] * 3, "fixation"]


@pytest.mark.parametrize("beside", [True, False])
def test_the_images_sizes_are_used_where_they_are_known(data, tmp_path_factory, beside):
    images = tmp_path_factory.mktemp("images")
    Image.new("L", (680, 1024)).save(images / f"{LONG}.jpeg")
    archive = shutil.make_archive(data.parent / ("ALLSTIMULI" if beside else "x"), "zip", images)
    recordings = load_mit1003(data, stimuli=None if beside else archive)
    assert [recording.positions[0].tolist() for recording in recordings] == [[300, 100], [128, 228]]


@pytest.mark.parametrize("length", [130, 300])
def test_a_truncated_file_is_named(data, length):
    path = data / "ya" / "i64011654.mat"
    path.write_bytes(path.read_bytes()[:length])
    with pytest.warns(DataWarning, match=r"Skipped .*i64011654\.mat: It is truncated"):
        load_mit1003(data)


@pytest.fixture
def served(data):
    archive = Path(shutil.make_archive(data, "zip", data.parent, "DATA"))
    handler = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield archive, f"http://127.0.0.1:{server.server_port}/DATA.zip"
        server.shutdown()


def test_a_download_is_cached(served, tmp_path):
    archive, url = served
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    first = fetch_mit1003(data_home=tmp_path / "cache", url=url, sha256=checksum)
    archive.unlink()
    again = fetch_mit1003(data_home=tmp_path / "cache", url=url, sha256=checksum)
    assert len(first) == 2
    np.testing.assert_array_equal(again.positions, first.positions)


def test_a_wrong_checksum_is_refused_and_nothing_is_cached(served, tmp_path):
    with pytest.raises(OSError, match="checksum"):
        fetch_mit1003(data_home=tmp_path / "cache", url=served[1])
    assert not list((tmp_path / "cache" / "mit1003").iterdir())
