"""Print the model card's errors of ``Gallery.pretrained()``, at its default of 1% false accepts.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/pretrained_errors.py``; ``--odd`` keeps the
odd-numbered people alone. Galleries are drawn at random, and everyone else is a stranger. A probe
with too little evidence counts as rejected.
"""

import argparse
import warnings

import numpy as np
from drawn_galleries import CASES, HOSTS, MIXTURES, claims_in, draws, embedded, errors, pretrained

from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning

GUESTS_AND_DRAWS = ((1, 40), (2, 20), (6, 8), (20, 3))


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(shares):
    return [f"{100 * share:.1f}" for share in shares]


def share_apart(drawn):
    """Give the share of people who are tested apart from their gallery's largest site."""
    largest = [max(draw.judge.matcher.sites, key=lambda site: len(site.columns)) for draw in drawn]
    return 1 - np.mean([(~site.is_far).sum() for site in largest]) / len(drawn[0].columns)


def decisions(parity):
    errors_named = "False accepts", "False rejects", "Strangers named", "Members missed"
    show("Probes", "Enrolled", *errors_named, "Apart", "Cllr", "Its minimum")
    for title, case in CASES.items():
        people = embedded(case).half(parity)
        for size in (min(size, len(people.templates) // 2) for size in case.sizes):
            drawn = list(draws(people, size, max(min(240 // size, 120), 6)))
            claims = claims_in(drawn)
            pairs = claims.true.ravel(), claims.ratios.ravel()
            costs = (f"{measure(*pairs):.3f}" for measure in (cllr, min_cllr))
            shares = [*errors(claims, pretrained().calibrator_), share_apart(drawn)]
            show(title, size, *percent(shares), *costs)


def mixtures(parity):
    show("Most are from", "Added people", *(size for size, _ in GUESTS_AND_DRAWS))
    for (lab, title), case in MIXTURES.items():
        hosts, guests = embedded(HOSTS[lab]).half(parity), embedded(case).half(parity)
        found = [
            errors(
                claims_in(draws(guests, size, count, hosts=hosts, n_strangers=40)),
                pretrained().calibrator_,
            )
            for size, count in GUESTS_AND_DRAWS
            if size < len(guests.templates) - 1
        ]
        show(lab, title, *(", ".join(percent(shares[:2])) for shares in found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--odd", action="store_const", const=1)
    parser.add_argument("--only", choices=["decisions", "mixtures"])
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    for table in (decisions, mixtures):
        if options.only in (None, table.__name__):
            table(options.odd)


if __name__ == "__main__":
    main()
