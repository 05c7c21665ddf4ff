"""What a gallery costs: training it, and ``skgaze verify`` with 1,000 simulated people in it."""

import subprocess
import sys
import time

import skgaze as sg

LIMIT_S = 3


def test_verify_with_a_thousand_people(tmp_path, report):
    people = sg.datasets.simulate_observers(1000, 1, duration_ms=10_000, random_state=0)
    sg.Gallery.pretrained().enrol(people, people.metadata["observer"]).save(tmp_path / "gallery")
    probe = sg.datasets.simulate_observers(1, 1, duration_ms=60_000, random_state=1)
    probe.to_unit("deg").to_frame()[["time", "x", "y"]].to_csv(tmp_path / "probe.csv", index=False)
    command = [
        "-m",
        "skgaze",
        "verify",
        "gallery",
        "probe.csv",
        "--unit",
        "deg",
        "--claim",
        "sim000",
    ]
    seconds = []
    for _ in range(4):  # The first run may have to compile kernels.
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True)
        seconds.append(time.perf_counter() - start)
        assert done.returncode in (0, 3), done.stderr
    report("skgaze verify, from start to answer", "1,000 enrolled", sorted(seconds[1:])[1])
    report("skgaze verify, from start to answer", "the limit", LIMIT_S, baseline=True)


def test_training_on_the_background_people(shared, current, report):
    snippet = """
        import time, skgaze as sg
        people = sg.read(sys.argv[1], unit="deg")
        start = time.process_time()
        sg.Gallery().fit(people, people.metadata["observer"])
        result["seconds"] = time.process_time() - start
    """
    result = current.run(snippet, shared / "data" / "bioeye2015_background.parquet")
    report("Gallery().fit", "BioEye's background", result["seconds"], peak_mb=result["peak_mb"])
