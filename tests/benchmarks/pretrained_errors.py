"""Print the model card's errors of ``Gallery.pretrained()``, at its default of 1% false accepts.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/pretrained_errors.py``; ``--odd`` keeps the
odd-numbered people alone. Galleries are drawn at random, and everyone else is a stranger. A probe
with too little evidence counts as rejected.
"""

import argparse
import warnings

from drawn_galleries import CASES, claims_in, embedded, errors, mixture_errors, people_in, probes_in
from drawn_galleries import Embedded as People
from protocols import READING, bioeye, glasses

import skgaze as sg
from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning

HOSTS = {"BioEye reading, 60 s": 20, "Tobii": 6}


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(shares):
    return [f"{100 * share:.1f}" for share in shares]


def decisions(parity):
    errors_named = "False accepts", "False rejects", "Strangers named", "Members missed"
    show("Probes", "Enrolled", *errors_named, "Cllr", "Its minimum")
    calibrator = sg.Gallery.pretrained().calibrator_
    for title, (*_, sizes) in CASES.items():
        data = embedded(title).half(parity)
        for size in sizes:
            claims = claims_in(data, min(size, len(data.people) // 2))
            pairs = claims.true.ravel(), calibrator._log_ratios(claims.scores).ravel()
            costs = (f"{measure(*pairs):.3f}" for measure in (cllr, min_cllr))
            show(title, claims.true.shape[1], *percent(errors(claims, calibrator)), *costs)


def guests():
    """Give people whose set-up is not their hosts'. The faults are simulated."""
    yield from ((title, embedded(title)) for title in ("GazeCom, 60 s", "Tobii", "Quest Pro"))
    yield "Hooge RED250", embedded("Hooge RED250, 8 images")
    sittings = glasses().values()
    first, later = (sg.make_windows(own, 60_000).query("window == 0") for own in sittings)
    yield "Glasses", People(people_in(first), *probes_in(later))
    faults = {
        "0.3° of noise": sg.Degrader(noise_deg=0.3, random_state=0).transform,
        "Twice the size": lambda own: own.replace(positions=2 * own.positions),
        "Ten times the size": lambda own: own.replace(positions=10 * own.positions),
    }
    for title, fault in faults.items():
        first, later = (fault(own[-40:]) for own in bioeye(READING, READING).values())
        yield f"BioEye, {title.lower()}", People(people_in(first), *probes_in(later))


def mixtures(parity):
    show("Most are from", "Others are from", "Others", "False accepts", "False rejects")
    for title, others in guests():
        for host, n_hosts in HOSTS.items():
            hosts, others_here = embedded(host).half(parity), others.half(parity)
            for count in (1, 2, 6) if host != title else ():
                if count < len(others_here.people) - 1:
                    found = mixture_errors(hosts, n_hosts, others_here, count)
                    show(host, title, count, *percent(found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--odd", action="store_const", const=1)
    parity = parser.parse_args().odd
    warnings.simplefilter("ignore", DataWarning)
    decisions(parity)
    print()
    mixtures(parity)


if __name__ == "__main__":
    main()
