"""Galleries drawn at random from people who are embedded once, which is many times as fast.

Set ``SKGAZE_EMBEDDINGS`` to a folder to keep the embedded people between runs.
"""

import os
import pickle
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mistakes import (
    BLURRING_MISTAKES,
    MISTAKES,
    NOT_GAZE,
    RARE_MISTAKES,
    UNFITTED_KINDS,
    with_mistake,
)
from protocols import (
    DOT,
    READING,
    bioeye,
    gazecom,
    glasses,
    harpaz,
    hooge,
    load,
    names,
    other_lab,
    quest_pro,
)

import skgaze as sg
from skgaze.containers import Membership, Trials, offsets_from
from skgaze.gallery import Probes
from skgaze.gallery._judge import Judge


def simulated(**settings):
    gaze = sg.datasets.simulate_observers(60, 8, n_sessions=2, random_state=1, **settings)
    first, later = (gaze.query(f"session == 'day{day}'") for day in (0, 1))
    return {"enrolment": first, "probes": later}


def first_seconds(protocol, seconds):
    return {k: sg.make_windows(v, 1000 * seconds).query("window == 0") for k, v in protocol.items()}


def first_recordings(protocol, count):
    gaze = protocol["enrolment"]
    places = gaze.metadata.groupby("observer", observed=True).cumcount().to_numpy()
    return {"enrolment": gaze[places < count]}


def noisy_probes():
    noise = sg.Degrader(noise_deg=0.1, random_state=0)
    return {"probes": noise.transform(bioeye(READING, READING)["probes"])}


SOURCES = {
    "reading": lambda: bioeye(READING, READING),
    "dot": lambda: bioeye(DOT, DOT),
    "reading, 5 s": lambda: first_seconds(bioeye(READING, READING), 5),
    "reading, 3 s": lambda: first_seconds(bioeye(READING, READING), 3),
    "reading, noisy probes": noisy_probes,
    "reading, 60 Hz": lambda: bioeye(READING, READING, sampling_rate=60),
    "reading, a year later": lambda: bioeye(READING, READING, 3),
    "dot, a year later": lambda: bioeye(DOT, DOT, 3),
    "tobii": lambda: harpaz("tobii_2"),
    "tobii, 15 s": lambda: first_seconds(harpaz("tobii_2"), 15),
    "camera": lambda: harpaz("camera_2", "camera_1"),
    "gazecom": gazecom,
    "gazecom, 15 videos": lambda: gazecom(every=6),
    "gazecom, 1 video": lambda: first_recordings(gazecom(), 1),
    "gazecom, 3 videos": lambda: first_recordings(gazecom(), 3),
    "gazecom, 6 clips": lambda: first_seconds(first_recordings(gazecom(), 6), 5),
    "red250, 8 images": lambda: first_recordings(hooge("RED250"), 8),
    "dot, 10 s": lambda: first_seconds(bioeye(DOT, DOT), 10),
    "el1000": lambda: hooge("EL1000"),
    "simulated": simulated,
    "quest": quest_pro,
    "red250": lambda: hooge("RED250"),
    "glasses": lambda: first_seconds(glasses(), 60),
} | {lab: lambda lab=lab: other_lab(lab) for lab in ("macdonald", "empathy", "gazere", "gear")}
EVERY_RECORDING = 1000
IN_HALF = ", in half of the enrolment"  # After the name of a mistake.


class Case(NamedTuple):
    """Who is enrolled and how they are probed, with the sizes of gallery that are drawn."""

    lab: str
    source: str
    sizes: tuple = ()
    pool: int = 1  # Recordings in a probe.
    seconds: float = np.inf
    enrolled_from: str | None = None
    # A name or a seed. It is simulated on the last 80 people, in enrolments and probes.
    mistake: str | int | None = None
    model: str = "pretrained"


CASES = {
    "BioEye reading, 2 s": Case("BioEye", "reading", (1, 6, 76), seconds=2),
    "BioEye reading, 5 s": Case("BioEye", "reading", (1, 2, 6, 76), seconds=5),
    "BioEye reading, 60 s": Case("BioEye", "reading", (1, 2, 6, 76)),
    "BioEye reading, noisy probes": Case(
        "BioEye", "reading, noisy probes", (20,), enrolled_from="reading"
    ),
    "BioEye dot": Case("BioEye", "dot", (1, 6)),
    "BioEye dot, then reading": Case("BioEye", "reading", (76,), enrolled_from="dot"),
    "GazeCom, 2 s": Case("GazeCom", "gazecom", (1, 6, 22), seconds=2),
    "GazeCom, 20 s": Case("GazeCom", "gazecom", (1, 2, 22)),
    "GazeCom, 60 s": Case("GazeCom", "gazecom", (1, 6), pool=3),
    "GazeCom, enrolled from 15 videos": Case("GazeCom", "gazecom, 15 videos", (1, 2, 6)),
    "Tobii, 5 s": Case("Tobii", "tobii", (1, 59), seconds=5),
    "Tobii": Case("Tobii", "tobii", (1, 2, 6, 59)),
    "Quest Pro": Case("Quest Pro", "quest", (1, 2, 20), EVERY_RECORDING),
    "Hooge RED250, 8 images": Case("Hooge", "red250", (1, 2, 4), pool=8),
    "SMI glasses": Case("Glasses", "glasses", (1, 2, 19)),
    "SMI REDn, 10 s": Case("REDn", "macdonald", (1, 28), EVERY_RECORDING, 10),
    "SMI REDn": Case("REDn", "macdonald", (1, 2, 6, 28), EVERY_RECORDING),
    "EyeT4Empathy": Case("Empathy", "empathy", (1, 2, 6, 22), EVERY_RECORDING),
    "gazeRE, 10 s": Case("gazeRE", "gazere", (1, 12), EVERY_RECORDING, 10),
    "gazeRE": Case("gazeRE", "gazere", (1, 2, 12), EVERY_RECORDING),
    "HoloLens": Case("HoloLens", "gear", (1, 2, 10), EVERY_RECORDING),
    "Camera": Case("Tobii", "camera", (1, 2, 30)),
    "Hooge EL1000, 8 images": Case("Hooge", "el1000", (1, 2, 4), pool=8),
    "BioEye reading, 5 s each": Case("BioEye", "reading", (1, 2, 20), 1, 5, "reading, 5 s"),
    "Tobii, enrolled from 15 s": Case("Tobii", "tobii", (1, 2, 20), enrolled_from="tobii, 15 s"),
    "BioEye, a year later": Case("BioEye", "reading, a year later", (20,), enrolled_from="reading"),
    "Simulated": Case("Simulated", "simulated", (1, 2, 4, 30), EVERY_RECORDING),
}
SHORT_ENROLMENTS = {
    "GazeCom, enrolled from 1 video": ("GazeCom, 60 s", "gazecom, 1 video"),
    "GazeCom, enrolled from 3 videos": ("GazeCom, 60 s", "gazecom, 3 videos"),
    "GazeCom, enrolled from 6 clips": ("GazeCom, 60 s", "gazecom, 6 clips"),
    "BioEye dot, enrolled from 10 s": ("BioEye dot", "dot, 10 s"),
    "Hooge RED250, enrolled from 8 images": ("Hooge RED250, 8 images", "red250, 8 images"),
}
for title, (usual, source) in SHORT_ENROLMENTS.items():
    CASES[title] = CASES[usual]._replace(sizes=(1, 2), enrolled_from=source)
# These bear only on the weights of the views.
HARD_TO_RANK = (
    Case("BioEye", "reading", seconds=5, enrolled_from="reading, 5 s"),
    Case("BioEye", "dot", enrolled_from="reading"),
    Case("BioEye", "reading, a year later", enrolled_from="reading"),
    Case("BioEye", "dot, a year later", enrolled_from="dot"),
    Case("BioEye", "reading, 60 Hz"),
    Case("Hooge", "red250"),
)
HOSTS = {
    "BioEye": CASES["BioEye reading, 60 s"],
    "Tobii": CASES["Tobii"],
    "GazeCom": CASES["GazeCom, 60 s"],
}
OTHER_LABS = (
    "GazeCom, 60 s",
    "Tobii",
    "Quest Pro",
    "Hooge RED250, 8 images",
    "SMI glasses",
    "SMI REDn",
    "EyeT4Empathy",
    "gazeRE",
    "HoloLens",
)
MIXTURES = {
    **{("BioEye", title): CASES[title] for title in OTHER_LABS},
    **{(lab, m): case._replace(mistake=m) for lab, case in HOSTS.items() for m in MISTAKES},
    **{("Tobii", title): CASES[title] for title in OTHER_LABS if title != "Tobii"},
}
# Short probes, as in live use.
for lab, seconds in (("BioEye", 5), ("Tobii", 10)):
    for mistake in ("y reversed", "axes swapped", "angles doubled", "time doubled"):
        case = HOSTS[lab]._replace(mistake=mistake, seconds=seconds)
        MIXTURES[lab, f"{mistake}, {seconds} s"] = case
    MIXTURES |= {(lab, title): CASES[title] for title in ("GazeCom, 20 s", "SMI REDn, 10 s")}
# Hosts from further labs, with fewer kinds of guest.
for lab, title in (("REDn", "SMI REDn"), ("Empathy", "EyeT4Empathy"), ("gazeRE", "gazeRE")):
    HOSTS[lab] = CASES[title]
    MIXTURES |= {(lab, other): CASES[other] for other in OTHER_LABS[:4]}
    for mistake in ("y reversed", "axes swapped", "angles doubled"):
        MIXTURES[lab, mistake] = CASES[title]._replace(mistake=mistake)
HOSTS_OF_RANDOM_MISTAKES = (
    "BioEye reading, 60 s",
    "BioEye dot",
    "BioEye reading, 5 s each",
    "Tobii",
    "Tobii, enrolled from 15 s",
    "GazeCom, 20 s",
    "GazeCom, enrolled from 15 videos",
    "SMI REDn",
    "EyeT4Empathy",
    "gazeRE",
    "Quest Pro",
)
HOSTS_OF_RARE_MISTAKES = (
    "BioEye reading, 60 s",
    "BioEye reading, 5 s",
    "Tobii",
    "GazeCom, 20 s",
    "SMI REDn",
)
# Good trackers differ little, so their labs are the hardest to tell apart.
NEAR_SETUPS = "BioEye reading, 60 s", "BioEye dot", "GazeCom, 20 s"
HOSTS |= {title: CASES[title] for title in HOSTS_OF_RANDOM_MISTAKES + HOSTS_OF_RARE_MISTAKES}


def random_mixtures(first_seed, count):
    """Give each of those hosts so many kinds of guest from among themselves."""
    hosts = np.repeat(HOSTS_OF_RANDOM_MISTAKES, count).tolist()
    return {
        (title, f"random mistake {seed}"): CASES[title]._replace(mistake=seed)
        for seed, title in enumerate(hosts, first_seed)
    }


def named_mixtures(kinds, hosts=HOSTS_OF_RARE_MISTAKES):
    return {(title, kind): HOSTS[title]._replace(mistake=kind) for title in hosts for kind in kinds}


def faint_mixtures(kinds):
    """Give enrolments that show least of a mistake: the shortest, and those that half have it."""
    short = HOSTS["BioEye"]._replace(enrolled_from="reading, 3 s")
    found = {
        ("BioEye", f"{kind}, enrolled from 3 s"): short._replace(mistake=kind) for kind in kinds
    }
    return found | named_mixtures([kind + IN_HALF for kind in kinds], ["BioEye"])


FITTED_MIXTURES = MIXTURES | named_mixtures(RARE_MISTAKES) | random_mixtures(0, 10)
FITTED_MIXTURES |= named_mixtures(BLURRING_MISTAKES, HOSTS_OF_RANDOM_MISTAKES)
for host, guest in product(NEAR_SETUPS, (*NEAR_SETUPS, *SHORT_ENROLMENTS)):
    if host != guest:
        FITTED_MIXTURES[host, guest] = CASES[guest]
for (title, (usual, _)), kind in product(
    SHORT_ENROLMENTS.items(), ("y reversed", "angles doubled")
):
    HOSTS[usual] = CASES[usual]
    FITTED_MIXTURES[usual, f"{title}, {kind}"] = CASES[title]._replace(mistake=kind)
for first_seed in (4000, 5000, 6000):
    FITTED_MIXTURES |= random_mixtures(first_seed, 4)
UNFITTED_MIXTURES = random_mixtures(7000, 4) | named_mixtures(UNFITTED_KINDS)
FITTED_MIXTURES |= faint_mixtures(
    ["y reversed", "x mirrored", "axes swapped", "angles doubled", "angles halved"]
)
FAINT_MIXTURES = faint_mixtures(["turned by 30°", "x stretched by half", "y clipped at 0"])
FAINT_MIXTURES |= named_mixtures(
    [kind + IN_HALF for kind in ("y reversed", "axes swapped", "angles doubled")],
    ("Tobii", "GazeCom, 20 s", "SMI REDn"),
)
# Guests whose recordings are no eye movement.
HOSTS_OF_SIGNALS = "BioEye reading, 60 s", "BioEye dot", "Tobii", "GazeCom, enrolled from 15 videos"
RANDOM_SIGNALS = {
    (title, f"{NOT_GAZE}{seed}"): CASES[title]._replace(mistake=f"{NOT_GAZE}{seed}")
    for seed, title in enumerate(HOSTS_OF_SIGNALS * 15)
}


class People(NamedTuple):
    templates: dict
    probes: Probes
    y: np.ndarray

    def half(self, parity):
        """Keep the even-numbered people for 0, the odd ones for 1, and everyone for None."""
        chosen = sorted(self.templates)[parity :: 1 if parity is None else 2]
        rows = np.isin(self.y, chosen)
        return People({n: self.templates[n] for n in chosen}, self.probes.take(rows), self.y[rows])


@cache
def pretrained():
    return sg.Gallery.pretrained()


@cache
def own_model():
    """Train the saccades on BioEye's background readers alone, and enrol nobody."""
    readers = load("bioeye2015_background")
    readers = readers[readers.metadata["stimulus"] == READING]
    views = [sg.make_saccade_pipeline(), sg.VelocityNetwork()]
    return sg.Gallery(views).fit(readers, names(readers)).remove()


@cache
def first_release():
    """Give the pretrained model of version 0.1, with nobody enrolled."""
    file = Path(__file__).parents[1] / "compatibility" / "c8d64cd" / "pretrained.gallery"
    return sg.Gallery.load(file).remove()


MODELS = {model.__name__: model for model in (pretrained, own_model, first_release)}


def kept(function):
    """Keep a function's results in memory, and on disk if a folder is set."""

    @cache
    def keeping(*arguments):
        folder = os.environ.get("SKGAZE_EMBEDDINGS")
        path = Path(folder or "", " ".join(map(str, (function.__name__, *arguments))) + ".pickle")
        if folder and path.exists():
            return pickle.loads(path.read_bytes())
        result = function(*arguments)
        if folder:
            path.write_bytes(pickle.dumps(result))
        return result

    return keeping


def gaze_of(source, part, mistake):
    gaze = SOURCES[source]()[part]
    if mistake is None:
        return gaze
    last = np.unique(names(SOURCES[source]()["enrolment"]))[-80:]
    gaze = gaze[np.isin(names(gaze), last)]
    if not str(mistake).endswith(IN_HALF):
        return with_mistake(gaze, mistake)
    mistaken = with_mistake(gaze, mistake.removesuffix(IN_HALF))
    is_right = np.concatenate(
        [np.arange(n) < n / 2 * (part == "enrolment") for n in gaze.n_samples]
    )
    return gaze.replace(positions=np.where(is_right[:, None], gaze.positions, mistaken.positions))


@kept
def templates(model, source, mistake):
    gaze = gaze_of(source, "enrolment", mistake)
    additions = MODELS[model]()._additions_of(gaze, names(gaze))
    return {name: (addition,) for name, addition in additions.items()}


@kept
def probes(model, source, mistake, pool, seconds):
    gaze = gaze_of(source, "probes", mistake)
    if seconds < np.inf:
        gaze = sg.make_windows(gaze, 1000 * seconds).query("window == 0")
    groups = []
    for name in np.unique(names(gaze)):
        rows = np.flatnonzero(names(gaze) == name)
        size = min(pool, len(rows)) if seconds == np.inf else 1
        starts = range(0, 1 if pool == EVERY_RECORDING else len(rows) - size + 1, size)
        groups += [rows[start : start + size] for start in starts]
    X = Trials(gaze, Membership(offsets_from(list(map(len, groups))), np.concatenate(groups)))
    return MODELS[model]()._judge().embed(X), names(gaze)[[rows[0] for rows in groups]]


def embedded(case):
    return People(
        templates(case.model, case.enrolled_from or case.source, case.mistake),
        *probes(case.model, case.source, case.mistake, case.pool, case.seconds),
    )


class Draw(NamedTuple):
    """A gallery, with the probes of its tested people and of some strangers."""

    judge: Judge
    probes: Probes
    columns: np.ndarray  # Of the tested people.
    true: np.ndarray


def draws(people, size, n_draws, state=None, hosts=None, n_hosts=20, n_strangers=60):
    """Draw galleries of this many people, each added to some of the hosts if there are any."""
    state = state or pretrained()._state
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        tested = sorted(rng.choice(list(people.templates), size, replace=False).tolist())
        others = rng.permutation([n for n in hosts.templates if n not in tested] if hosts else [])
        others = others[:n_hosts].tolist()
        enrolled = {name: people.templates[name] for name in tested}
        enrolled |= {f"host {name}": hosts.templates[name] for name in others}
        judge = Judge(state.with_people(enrolled), adapt_from=2, min_saccades=6)
        rows = np.isin(people.y, tested)
        # A small lab has too few people to keep its hosts from being strangers too.
        candidates = ~rows & (~np.isin(people.y, others) | (len(people.templates) < 2 * n_hosts))
        rows[rng.permutation(np.flatnonzero(candidates))[:n_strangers]] = True
        true = people.y[rows, None] == tested
        yield Draw(judge, people.probes.take(rows), judge.columns(tested), true)


class Claims(NamedTuple):
    """Every probe against the tested people of several galleries, one below the other."""

    scores: np.ndarray  # Minus infinity for too little evidence.
    ratios: np.ndarray
    true: np.ndarray


def claims_in(drawn):
    parts = []
    for judge, asked, columns, true in drawn:
        found = judge.matcher.compare(asked)
        scores = np.where(judge.needed(asked)[:, None] > 0, -np.inf, found.values)
        parts.append((scores[:, columns], judge.all_log_ratios(found)[:, columns], true))
    return Claims(*map(np.concatenate, zip(*parts, strict=True)))


def errors(claims, calibrator, rate=0.01):
    """Give the false accepts, the false rejects, the strangers named and the members missed."""
    scores, _, true = claims
    per_template = 1 - (1 - rate) ** (1 / true.shape[1])
    strangers, best = ~true.any(axis=1), scores.max(axis=1)
    accepted = scores >= calibrator._score_at(rate)
    named = best >= calibrator._score_at(per_template)
    found = named[~strangers] & (scores[true] == best[~strangers])
    outcomes = accepted[strangers], ~accepted[true], named[strangers], ~found
    return np.array([outcome.mean() for outcome in outcomes])
