"""What the audit's figures mean, in sentences that claim only what was tested."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Identification


def verdicts(result: "Identification") -> Iterator[str]:
    """Say what each control showed."""
    yield from _noise(result)
    yield from _shuffles(result)
    if result.copies is not None and result.copies.empty:
        yield (
            "No recording was found to be a copy of another, whether exact, shifted, rescaled, "
            "rounded, trimmed or lightly noised. Recordings of under 20 samples are not compared."
        )


def _noise(result: "Identification") -> Iterator[str]:
    if "noise" in result.figures.index:
        noise = result.figures.loc["noise"]
        if noise["rank1_low"] <= result.chance:
            verdict = "That is not clearly above chance."
        elif result.disjoint == "session":
            verdict = (
                "That is above chance, so something in the noise outlasts a sitting: the eye "
                "itself, glasses, or a set-up that each person had every time."
            )
        else:
            verdict = (
                "That is above chance. Noise mostly reflects the set-up, so some of the main "
                "result may too."
            )
        n_tested = len((result.model_scores or {}).get("noise", result.scores))
        part = f" of the {n_tested:,} probes tried" if n_tested < len(result.scores) else ""
        yield f"Fixation noise alone names {noise['rank1']:.1%}{part}. {verdict}"


def _shuffles(result: "Identification") -> Iterator[str]:
    for name, rank1 in result.figures["rank1"].items():
        control, _, model = str(name).partition(":")
        if control == "shuffled":
            verdict = (
                "something leaks"
                if rank1 > result.shuffled_limit
                else "the test labels do not seem to reach the model. This control cannot see "
                "copies or a shared set-up"
            )
            yield (
                f"Shuffled labels name {rank1:.1%}{f' with {model}' if model else ''}. With these "
                f"probes luck can give up to {result.shuffled_limit:.1%}, so {verdict}."
            )


def risk(result: "Identification") -> str:
    """Say how far the figures bound the risk of sharing the data."""
    best = result.best_model
    text = (
        f"The best model here names {result.figures['rank1'][best]:.1%} ({result.title(best)}). "
        "That is a lower bound on the risk: a better model, or more data, may name more people, "
        "so a low figure does not make the data safe to share."
    )
    if not result.countermeasures:
        return f"{text} No counter-measure against noise was tried."
    helped = any(
        name.startswith("resampled:") and rank1 > result.rank1
        for name, rank1 in result.figures["rank1"].items()
    )
    outcome = "" if result.figures.index[0].startswith("resampled:") else ", which did not help"
    return (
        f"{text} Against noise, the audit tried {' and '.join(result.countermeasures)}"
        f"{', which helped' if helped else outcome}."
    )
