"""Print the model card's errors of ``Gallery.pretrained()``, at its default of 1% false accepts.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/pretrained_errors.py``; ``--odd`` keeps the
odd-numbered people alone. Galleries are drawn at random, and everyone else is a stranger. A probe
with too little evidence counts as rejected.
"""

import argparse
import warnings
from copy import copy
from dataclasses import replace

import numpy as np
from drawn_galleries import (
    CASES,
    FAINT_MIXTURES,
    FITTED_MIXTURES,
    HOSTS,
    IN_HALF,
    RANDOM_SIGNALS,
    UNFITTED_MIXTURES,
    People,
    claims_in,
    draws,
    embedded,
    errors,
    gaze_of,
    own_model,
    pretrained,
)
from mistakes import MISTAKES, RARE_MISTAKES
from protocols import names

from skgaze import Gallery
from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning, NotEnoughEvidenceError
from skgaze.gallery import Calibration
from skgaze.gallery._setups import N_PLAIN, with_signatures

GUESTS_HOSTS_AND_DRAWS = (
    (1, 20, 40),
    (2, 20, 20),
    (6, 20, 8),
    (20, 20, 3),
    (1, 1, 40),
    (1, 5, 40),
    (2, 50, 20),
)


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(shares):
    return [f"{100 * share:.1f}" for share in shares]


def share_apart(drawn):
    """Give the share of people who are tested apart from their gallery's largest site."""
    largest = [max(draw.judge.matcher.sites, key=lambda site: len(site.columns)) for draw in drawn]
    return 1 - np.mean([(~site.standing.is_far).sum() for site in largest]) / len(drawn[0].columns)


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


def errors_of_guests(lab, case, parity):
    """Give the false accepts and rejects for each number of guests and of hosts."""
    hosts, guests, found = embedded(HOSTS[lab]).half(parity), embedded(case).half(parity), {}
    for size, n_hosts, count in GUESTS_HOSTS_AND_DRAWS:
        if size < len(guests.templates) - 1 and n_hosts < len(hosts.templates):
            claims = claims_in(draws(guests, size, count, None, hosts, n_hosts, n_strangers=40))
            found[f"{size} + {n_hosts}"] = errors(claims, pretrained().calibrator_)[:2]
    return found


def mixtures(parity, kinds=FITTED_MIXTURES):
    columns, rows = [f"{size} + {n_hosts}" for size, n_hosts, _ in GUESTS_HOSTS_AND_DRAWS], []
    show("Most are from", "Added people", *columns)
    for (lab, title), case in kinds.items():
        rows.append(found := errors_of_guests(lab, case, parity))
        show(lab, title, *(", ".join(percent(found.get(column, ()))) for column in columns))
    accepts, rejects = 100 * np.array([cell for row in rows for cell in row.values()]).T
    print(
        f"{(accepts > 3).sum()} of {len(accepts)} cells exceed 3% of false accepts. The highest is "
        f"{accepts.max():.1f}, the mean {accepts.mean():.1f}, and that of false rejects "
        f"{rejects.mean():.1f}."
    )


def unfitted(parity):
    kinds = UNFITTED_MIXTURES.items()
    mixtures(parity, {k: c for k, c in kinds if c.mistake != "mostly lost" or is_enrolled(c)})


def faint(parity):
    mixtures(parity, FAINT_MIXTURES)


def is_enrolled(case):
    """Tell whether the gallery takes the first guest of this kind."""
    gaze = gaze_of(case.source, "enrolment", case.mistake)
    gaze = gaze[names(gaze) == names(gaze)[0]]
    try:
        Gallery.pretrained().enrol(gaze, names(gaze))
    except NotEnoughEvidenceError:
        return False
    return True


def signals(parity):
    enrolled = {key: case for key, case in RANDOM_SIGNALS.items() if is_enrolled(case)}
    print(f"{len(enrolled)} of {len(RANDOM_SIGNALS)} kinds of random signal are enrolled.")
    mixtures(parity, enrolled)


def saccades_of(probes, n_features=None):
    setups = with_signatures(probes.setups[:, :n_features], None)
    return probes._replace(views=probes.views[:1], setups=setups)


def with_saccades_alone(state, people):
    """Drop the network's view. A probe then has no signature, as a template still does."""
    scorer = copy(state.scorer)
    scorer.constants_, scorer.cohorts_ = scorer.constants_[:1], scorer.cohorts_[:1]
    templates = {
        name: (replace(one, whole=saccades_of(one.whole), deviations=one.deviations[:1]),)
        for name, (one,) in people.templates.items()
    }
    state = replace(state, embedders=state.embedders[:1], scorer=scorer)
    return state, People(templates, saccades_of(people.probes, N_PLAIN), people.y)


def as_of_0_2(state, people):
    """Keep the five features of a template's set-up that version 0.2 measured."""
    templates = {}
    for name, (one,) in people.templates.items():
        setups = with_signatures(one.whole.setups[:, :5], one.whole.views[1])
        templates[name] = (replace(one, whole=one.whole._replace(setups=setups)),)
    return state, people._replace(templates=templates)


def passing(judge, probes, claim):
    return judge.decide(probes, claim, judge.thresholds(0.01, "claim")).passed


def weaker_models(parity):
    """Print the false accepts of one mistaken reader among 20, where the guard sees less."""
    models = {
        "Saccades alone": (pretrained, with_saccades_alone),
        "Own saccades, calibrated": (own_model, with_saccades_alone),
        "Templates of 0.2": (pretrained, as_of_0_2),
    }
    show("Mistake", *models)
    for mistake in (*MISTAKES, *RARE_MISTAKES, f"x mirrored{IN_HALF}"):
        shares = []
        for model, weakened in models.values():
            case = HOSTS["BioEye"]._replace(model=model.__name__)
            (state, hosts), (_, guests) = (
                weakened(model()._state, embedded(case._replace(mistake=kind)).half(parity))
                for kind in (None, mistake)
            )
            if not state.calibrator.lowest_rate:
                known_as = np.char.add("host ", hosts.y.astype(str))
                state = replace(state, calibration=Calibration(hosts.probes, known_as))
            accepted = [
                passing(judge, asked.take(~true[:, 0]), judge.names[column])
                for judge, asked, (column,), true in draws(guests, 1, 40, state, hosts, 20, 40)
            ]
            shares.append(np.concatenate(accepted).mean())
        show(mistake, *percent(shares))


def main():
    tables = decisions, mixtures, unfitted, faint, signals, weaker_models
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--odd", action="store_const", const=1)
    parser.add_argument("--only", choices=[table.__name__ for table in tables])
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    for table in tables:
        if options.only in (None, table.__name__):
            table(options.odd)


if __name__ == "__main__":
    main()
