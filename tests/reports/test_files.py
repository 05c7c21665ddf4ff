import csv
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skgaze.reports import check_writable, read_csv, write_csv, write_files


def test_writes_text_bytes_and_callables(tmp_path):
    folder = tmp_path / "new" / "folder"
    write_files({folder / "a": "é", folder / "b": b"\0", folder / "c": lambda f: f.write(b"c")})
    written = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert written == {"a": b"\xc3\xa9", "b": b"\0", "c": b"c"}


def test_an_earlier_file_is_replaced_only_when_asked(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("earlier")
    with pytest.raises(FileExistsError, match="--overwrite"):
        write_files({new: "later", old: "later"})
    assert (old.read_text(), new.exists()) == ("earlier", False)
    write_files({old: "later"}, overwrite=True)
    assert old.read_text() == "later"


def test_an_interruption_changes_nothing(tmp_path):
    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "a").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / "a": "later", tmp_path / "b": interrupted}, overwrite=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "earlier"}


def test_a_folder_or_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IsADirectoryError, match="is a folder"):
        check_writable([tmp_path], overwrite=True)
    with pytest.raises(NotADirectoryError, match="file is a file"):
        check_writable([tmp_path / "file" / "deep" / "report.html"])


def test_no_cell_is_a_formula(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "+1", "@a", "-b", "ok"], "value": -1.5})
    write_files({tmp_path / "t.csv": partial(write_csv, table)})
    with (tmp_path / "t.csv").open(newline="") as file:
        names, values = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'+1", "'@a", "'-b", "ok")
    assert set(values[1:]) == {"-1.5"}


@given(st.lists(st.text(max_size=4), max_size=4), st.floats(allow_nan=False))
def test_csv_round_trips(tmp_path_factory, names, number):
    names = [*names, "=1+1", "'=1+1", "001", "1", "NA", "", 'a,"b"\nc']
    table = pd.DataFrame({"name": names, "value": [np.nan, 0.1] + [number] * (len(names) - 2)})
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    write_files({path: partial(write_csv, table)})
    restored = read_csv(path, ["name"])
    assert restored["name"].tolist() == names
    assert_array_equal(restored["value"], table["value"])
