import shutil

import numpy as np
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

HEADER = """\
% Written for this test.
%@METADATA width_px 1280.0
%@METADATA height_px 720.0
%@METADATA width_mm 400.0
%@METADATA height_mm 225.0
%@METADATA distance_mm 450.0
@RELATION gaze_labels

@ATTRIBUTE time INTEGER
@ATTRIBUTE x NUMERIC
@ATTRIBUTE y NUMERIC
@ATTRIBUTE confidence NUMERIC
@ATTRIBUTE handlabeller1 INTEGER
@ATTRIBUTE handlabeller_final INTEGER

@DATA
"""
ROWS = "1000,590.9,5.2,1.0,3,1\n5000,0,0,1.0,4,4\n9000,44,55,0.0,4,4\n13000,600,7,1.0,1,2\n%\n%\n"


@pytest.fixture
def folder(tmp_path):
    for observer, video in (("AAF", "ducks_boat"), ("007", "sea")):
        path = tmp_path / "ground_truth" / video / f"{observer}_{video}.arff"
        path.parent.mkdir(parents=True)
        path.write_text(HEADER + ROWS)
    return tmp_path / "ground_truth"


@pytest.mark.parametrize("load", [sg.datasets.load_gazecom, sg.read])
@pytest.mark.parametrize("zipped", [False, True])
def test_the_folder_or_its_zip_is_loaded(folder, load, zipped):
    recordings = load(shutil.make_archive(folder, "zip", folder) if zipped else folder)
    assert recordings.metadata.to_numpy().tolist() == [
        ["AAF", "ducks_boat", 250],
        ["007", "sea", 250],
    ]
    np.testing.assert_array_equal(recordings[1].x, [590.9, np.nan, np.nan, 600])
    assert recordings[1].time.tolist() == [1, 5, 9, 13]
    assert recordings[1].labels.tolist() == ["fixation", "noise", "noise", "saccade"]
    assert recordings.screen == sg.Screen(1280, 720, 400, 225, 450)


def test_another_coders_labels_can_be_chosen(folder):
    assert sg.read(folder, label="handlabeller1")[0].labels[0] == "pursuit"


@pytest.mark.parametrize("length", [300, len(HEADER) + 30])
def test_a_truncated_file_is_named(folder, length):
    (folder / "sea" / "007_sea.arff").write_text((HEADER + ROWS)[:length])
    with pytest.warns(DataWarning, match=r"Skipped .*007_sea\.arff: It is truncated"):
        assert sg.datasets.load_gazecom(folder).metadata["observer"].tolist() == ["AAF"]
    with pytest.raises(ValueError, match=r"007_sea\.arff: It is truncated"):
        sg.datasets.load_gazecom(folder / "sea")


def test_the_real_archive_equals_the_table(shared, gazecom):
    recordings = sg.datasets.load_gazecom(shared / "data" / "gazecom_arff.zip")
    assert recordings.metadata.to_numpy().tolist() == gazecom.metadata.to_numpy().tolist()
    assert (recordings.screen, recordings.label_names) == (gazecom.screen, gazecom.label_names)
    for column in ("positions", "time", "label_codes"):
        np.testing.assert_array_equal(getattr(recordings, column), getattr(gazecom, column))
