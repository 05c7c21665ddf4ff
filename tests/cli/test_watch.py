"""``skgaze watch``, on simulated people."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze.cli import main


@pytest.fixture(scope="module")
def people():
    return sg.datasets.simulate_observers(5, 1, duration_ms=30_000, n_sessions=2, random_state=0)


@pytest.fixture(scope="module")
def gallery(people, tmp_path_factory):
    path, staff = tmp_path_factory.mktemp("watch") / "office", people.query("session == 'day0'")
    staff = staff.query("observer < 'sim4'")
    sg.Gallery.pretrained().enrol(staff, staff.metadata["observer"]).save(path)
    return path


@pytest.fixture(scope="module")
def gaze(people):
    def of(name, day="day1"):
        chosen = people.query(f"observer == '{name}' and session == '{day}'")
        return chosen.to_unit("deg").to_frame()[["time", "x", "y"]].round(4)

    return of


@pytest.fixture(scope="module")
def watch(gallery):
    def run(*options, lines=None, status=0, unit=("--unit", "deg"), path=gallery):
        text = lines.to_csv(index=False) if isinstance(lines, pd.DataFrame) else lines
        words = ["watch", path, "--claim", "sim2", *unit, *options]
        result = CliRunner().invoke(main, list(map(str, words)), input=text)
        assert result.exit_code == status, result.output
        if status in (1, 2):
            return result.output
        return [json.loads(line) for line in result.output.splitlines() if line.startswith("{")]

    return run


def test_a_pipe_and_a_file_give_one_answer(watch, gaze, tmp_path):
    *earlier, last = watch(lines=gaze("sim2"))
    assert {line["answer"] for line in earlier} == {"wait"}
    assert (last["answer"], last["final"]) == ("accept", True)
    gaze("sim2").to_csv(tmp_path / "later.csv", index=False)
    assert watch(tmp_path / "later.csv")[-1] == pytest.approx(last)
    assert watch("--time-limit", 5, lines=gaze("sim4"), status=3)[-1]["seconds"] == 5
    assert watch(lines="", status=4)[-1]["reason"] == "not enough evidence"


@pytest.fixture(scope="module")
def short(gaze):
    return gaze("sim4")[:600]


@pytest.fixture(scope="module")
def clean(watch, short):
    return watch("--time-limit", 2, lines=short, status=3)[-1]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("skgaze.cli._watch._MOST_LINES", 200)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.partition("\n")[2],
        lambda text: "A title\n\n" + text.upper().replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace("\n", "\n12.5,3\n", 40),
    ],
    ids=["no header", "a title", "decimal commas", "tabs", "cut lines"],
)
def test_lines_are_taken_as_they_are_written(watch, short, clean, small_batches, change):
    changed = watch("--time-limit", 2, lines=change(short.to_csv(index=False)), status=3)[-1]
    assert changed["score"] == clean["score"]


def dated(frame):
    return frame.assign(time=pd.Timestamp("2024-03-05") + pd.to_timedelta(frame["time"], "ms"))


def with_both_eyes(frame):
    left = frame.rename(columns={"x": "left_x", "y": "left_y"})
    return left.assign(right_x=np.where(frame.index < 50, np.nan, 1.5), right_y=2.5)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda f: f.rename(columns={"x": "x_deg", "y": "y_deg"}), []),
        (lambda f: f.assign(time=f["time"] * 1000).rename(columns={"time": "time_us"}), None),
        (dated, None),
        (with_both_eyes, None),
        (lambda f: f.assign(valid=f["x"].notna()).fillna(7), None),
        (lambda f: f[["x", "y"]], ["--unit", "deg", "--rate", 250]),
        (lambda f: f.assign(time=f.index), ["--unit", "deg", "--rate", 250]),
    ],
    ids=["x_deg", "time_us", "dates", "both eyes", "a flag", "no time", "counted samples"],
)
def test_columns_mean_what_they_mean_in_a_file(watch, short, clean, small_batches, change, options):
    unit = ["--unit", "deg"] if options is None else options
    changed = watch("--time-limit", 2, lines=change(short), status=3, unit=unit)[-1]
    assert changed == pytest.approx(clean)


def test_only_one_persons_lines_count(watch, gaze):
    both = pd.concat([gaze("sim2").assign(observer="a"), gaze("sim4").assign(observer="b")])
    watch("--where", "observer == 'a'", lines=both)
    watch("--where", "observer == 'b'", "--time-limit", 5, lines=both, status=3)
    assert "No line" in watch("--where", "observer == 'c'", lines=both[:100], status=1)
    assert "the lines name" in watch(lines=both.sort_values("time")[:100], status=1)


def test_what_cannot_be_read_is_refused_with_its_cause(watch, short, small_batches):
    assert "--pattern cannot apply" in watch("--pattern", "{observer}.csv", lines="", status=2)
    assert "no timestamps" in watch(lines=short[["x", "y"]], status=1)
    broken = short.astype({"x": object})
    broken.loc[498, "x"] = "oops"
    assert "line 500 has 'oops'" in watch(lines=broken.assign(y=np.nan), status=1)


def test_a_takeover_and_a_copy_are_named(watch, gaze):
    lines = pd.concat([gaze("sim2"), gaze("sim4")])
    last = watch("--continuous", lines=lines, status=3)[-1]
    assert (last["reason"], last["seconds"] > 30) == ("takeover", True)
    copy = gaze("sim2", "day0").round(2)
    assert watch(lines=copy, status=3)[-1]["reason"] == "copy of the enrolment"


def test_update_adds_the_owners_gaze_and_nobody_elses(watch, gaze, gallery, tmp_path):
    path = shutil.copy(gallery, tmp_path / "office")
    watch("--update", "--time-limit", 5, lines=gaze("sim4"), status=3, path=path)
    assert path.read_bytes() == gallery.read_bytes()
    last = watch("--update", "--time-limit", 25, lines=gaze("sim2"), path=path)[-1]
    assert (last["seconds"], last["update"]["added"]) == (25, True)
    assert watch(lines=gaze("sim2"), status=3, path=path)[-1]["reason"] == "copy of the enrolment"


def test_update_keeps_the_acceptance_of_someone_who_leaves(watch, gaze, gallery, tmp_path):
    path, seated = shutil.copy(gallery, tmp_path / "office"), gaze("sim2")
    empty = seated.assign(time=seated["time"] + 30_000, x=np.nan, y=np.nan)
    last = watch("--update", lines=pd.concat([seated, empty]), path=path)[-1]
    assert (last["answer"], last["update"]["added"]) == ("accept", True)
    assert watch("--continuous", lines=pd.concat([seated, empty]), status=4)[-1]["final"]


def test_the_time_limit_ends_a_stalled_pipe(gallery, short):
    command = [
        sys.executable,
        "-m",
        "skgaze",
        "watch",
        gallery,
        "--unit",
        "deg",
        "--time-limit",
        "1",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        process.stdin.write(short[:100].to_csv(index=False))
        process.stdin.flush()
        assert process.wait(timeout=300) == 4
