"""Time and memory of ``skgaze identify --store`` on simulated files of 100,000 samples each.

The large case writes about 4 GB to the temporary folder, and takes some minutes.
"""

import shutil

import pytest

import skgaze as sg

FILES_PER_OBSERVER = 10
SAMPLES_PER_FILE = 100_000
RATE = 250  # A sample holds four times the saccades that it does at 1,000 Hz: the harder case.
SCREEN = ("--screen", "1280x1024", "--screen-mm", "376x301", "--distance-mm", "570")

IDENTIFY = """
    import contextlib, io, json
    from skgaze.cli import main
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(["identify", "--json", *sys.argv[1:]], standalone_mode=False)
    result |= {name: json.loads(output.getvalue())[name] for name in ("rank1", "chance")}
"""
OPEN = """
    import time, skgaze as sg
    read, screen = sg.read, sg.Screen(1280, 1024, 376, 301, 570)
    start = time.process_time()
    result["n_samples"] = read(sys.argv[1], store=sys.argv[2], screen=screen).offsets[-1]
    result["seconds"] = time.process_time() - start
"""


def write_sources(folder, n_observers):
    folder.mkdir()
    duration_ms = 1000 * SAMPLES_PER_FILE / RATE
    for observer in range(n_observers):
        gaze = sg.datasets.simulate_observers(
            1,
            FILES_PER_OBSERVER,
            duration_ms=duration_ms,
            sampling_rate=RATE,
            random_state=observer,
        )
        frame = gaze.to_frame()[["stimulus", "time", "x", "y"]].assign(observer=f"p{observer:03}")
        for stimulus, own in frame.groupby("stimulus"):
            path = folder / f"p{observer:03}_{stimulus}.parquet"
            own.to_parquet(path, index=False, use_dictionary=["observer", "stimulus"])
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("beyond_memory")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def small(folder, current):
    """Ten million samples, and a run on them that includes their conversion."""
    current.run(IDENTIFY)  # Compiles the kernels.
    sources = write_sources(folder / "small", 10)
    return sources, current.run(IDENTIFY, sources, "--store", folder / "small-store", *SCREEN)


def test_ten_million_samples_against_the_release(small, current, released, report):
    sources, stored = small
    released.run(IDENTIFY)
    runs = {
        "release, in memory": released.run(IDENTIFY, sources, *SCREEN),
        "in memory": current.run(IDENTIFY, sources, *SCREEN),
        "with --store": stored,
    }
    for name, run in runs.items():
        peer = name.startswith("release")
        report("identify, 10 M samples", name, run["cpu_s"], peak_mb=run["peak_mb"], peer=peer)
    assert stored["rank1"] == runs["in memory"]["rank1"]
    assert stored["peak_mb"] < runs["release, in memory"]["peak_mb"]


def test_a_hundred_million_samples_in_a_thousand_files(folder, small, current, report):
    sources, store = write_sources(folder / "large", 100), folder / "large-store"
    large = current.run(IDENTIFY, sources, "--store", store, *SCREEN)
    again = current.run(OPEN, sources, store)
    for name, run in (("10 M samples", small[1]), ("100 M samples", large)):
        name += f": rank-1 {run['rank1']:.1%}, chance {run['chance']:.0%}"
        baseline = run is not large
        report("identify --store", name, run["cpu_s"], peak_mb=run["peak_mb"], baseline=baseline)
    report("the store of 1,000 files", "opening it again", again["seconds"])
    assert again["n_samples"] == 100_000_000
    assert large["peak_mb"] < 2000
    assert large["cpu_s"] < 12 * small[1]["cpu_s"]
