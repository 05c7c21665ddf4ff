"""Fit the defaults of ``TailCalibrator`` to the pretrained model, on the even-numbered people.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/fit_calibrator.py``. It also fits them with
each lab left out, and gives that lab's errors. The Tobii's data has no licence, so it is always
left out. Hooge's eight people are too few to halve.
"""

import warnings
from itertools import product

import numpy as np
from drawn_galleries import CASES, claims_in, embedded, errors
from scipy.optimize import minimize

import skgaze as sg
from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning

# At a rate of 1%, no case may pass these. They leave room below the 2% and 3% that are promised.
MOST_ACCEPTED, MOST_NAMED = 0.015, 0.02
SCALES, FREEDOMS = np.arange(0.8, 1.6, 0.01), (10, 15, 20, 30, 50, 100)


def fitted_tail(cases):
    """Give the tail that turns away the fewest owners, of those that keep every case's rates."""

    def narrowest(freedom):
        for scale in SCALES:
            tail = 0, round(float(scale), 2), freedom
            found = np.array([errors(claims, sg.TailCalibrator(tail=tail)) for claims in cases])
            if (found[:, 0] <= MOST_ACCEPTED).all() and (found[:, 2] <= MOST_NAMED).all():
                return found[:, [1, 3]].mean(), tail
        return np.inf, None

    return min(map(narrowest, FREEDOMS))[1]


def fitted_line(cases):
    """Give the terms of the ratios whose costs come nearest to each case's least."""
    limits = [1.25 * min_cllr(own.true.ravel(), own.scores.values.ravel()) + 0.02 for own in cases]

    def named(terms):
        return {"crossing": tuple(terms[:2]), "slope": tuple(terms[2:4]), "lift": terms[4]}

    def excess(terms):
        calibrator = sg.TailCalibrator(**named(terms))
        costs = [
            cllr(own.true.ravel(), calibrator._log_ratios(own.scores).ravel()) for own in cases
        ]
        return np.mean(np.divide(costs, limits) ** 2)

    return named(minimize(excess, [0, 0.5, 0, 0.5, 0], tol=1e-3).x.round(2).tolist())


def fitted(claims, *left_out):
    cases = [own for (title, _), own in claims.items() if CASES[title][0] not in left_out]
    return sg.TailCalibrator(tail=fitted_tail(cases), **fitted_line(cases))


def main():
    warnings.simplefilter("ignore", DataWarning)
    claims = {}
    for title, (lab, *_, sizes) in CASES.items():
        data = embedded(title).half(None if lab == "Hooge" else 0)
        for size in (min(size, len(data.people) // 2) for size in sizes):
            claims[title, size] = claims_in(data, size)
    print(fitted(claims, "Tobii"))
    print("Left out: false accepts, false rejects, strangers named, members missed; Cllr")
    labs = dict.fromkeys(lab for lab, *_ in CASES.values())
    calibrators = {lab: fitted(claims, "Tobii", lab) for lab in labs}
    for lab, ((title, size), own) in product(labs, claims.items()):
        if CASES[title][0] == lab:
            cost = cllr(own.true.ravel(), calibrators[lab]._log_ratios(own.scores).ravel())
            print(f"{title}, {size}: {(100 * errors(own, calibrators[lab])).round(1)}; {cost:.3f}")


if __name__ == "__main__":
    main()
