"""How good a model is, in a sentence that needs no training to read."""

from collections.abc import Mapping
from typing import NamedTuple

from sortal.results.display import Table
from sortal.results.scores import METRIC_TITLES, Scores, interval_text

MOST_WEAKEST = 5


class Guess(NamedTuple):
    """Always giving the commonest label, whatever the row."""

    label: str
    right: float
    """The share of rows that have it."""
    found: float
    """Its share of all the labels that rows have."""

    @classmethod
    def of(cls, counts: Mapping[str, float], rows: float) -> "Guess":
        label = max(counts, key=counts.__getitem__)
        return cls(label, counts[label] / rows, counts[label] / (sum(counts.values()) or 1))


def headline(
    scores: Scores, guess: Guess, positive: str | None, multi_label: bool, tested_on: str | None = None
) -> str:
    """The sentences, as a forecast for new rows, or for the rows that it was `tested_on`."""
    metrics, opening = (
        scores.metrics,
        "On new rows, expect this model to" if tested_on is None else f"On {tested_on}, the model",
    )

    def verb(plain: str, past: str) -> str:
        return plain if tested_on is None else past

    def share(name: str) -> str:
        value, ends = percent(metrics[name] or 0), scores.intervals.get(name)
        places = int("." in value or any(0 < min(end, 1 - end) < 0.005 for end in ends or ()))
        return value if ends is None else f"{value} ({ends[0]:.{places}%} to {ends[1]:.{places}%})"

    told, against = (
        {"accuracy", "micro_f1"},
        f"Always guessing the commonest class, {guess.label!r}, is right for {percent(guess.right)}.",
    )
    if multi_label:
        against = f"Always giving the commonest label, {guess.label!r}, finds {percent(guess.found)}"
        against += f" and is right for {percent(guess.right)}."
        told, said = set(), f"{verb('reach', 'reached')} a micro-F1 of {scores.micro_f1:.2f} out of 1"
        if "recall" in metrics:
            said = f"{verb('find', 'found')} {share('recall')} of the labels, and {verb('to be', 'was')} right"
            said += f" in {share('precision')} of those that it {verb('gives', 'gave')}"
    elif "coverage" in metrics:
        said = f"{verb('answer', 'answered')} {share('coverage')} of them"
        if metrics["accuracy_when_answered"] is not None:
            said += f", and {verb('to be', 'was')} right in {share('accuracy_when_answered')} of its answers"
    else:
        said = f"{verb('be', 'was')} right {share('accuracy')} of the time"
    sentences = [f"{opening} {said}.", against, _about_positives(scores, positive)]
    if scores.metric not in told and metrics[scores.metric] is not None:
        sentences.append(f"It is tuned for {METRIC_TITLES[scores.metric]}, which is {metrics[scores.metric]:.3f}.")
    return " ".join(filter(None, sentences))


def _about_positives(scores: Scores, positive: str | None) -> str:
    if positive is None:
        return ""
    if scores.metrics.get("sensitivity") is None:
        return f"The positive class is {positive!r}, and too few rows have it to say how well it is found."
    hits, false = (scores.metrics["confusion"][name] for name in ("true_positives", "false_positives"))
    found = f"The positive class is {positive!r}: it finds {percent(scores.metrics['sensitivity'])} of those rows"
    return (
        f"{found}, and {percent(hits / (hits + false))} of the rows that it calls so are."
        if hits + false
        else f"{found}."
    )


def percent(share: float) -> str:
    """To a whole percent, or near 0 and 100 to a tenth. Only all is 100%, and only none is 0%."""
    if share in (0, 1) or 0.05 <= share < 0.95:
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def weakest_table(recalls: Mapping[str, tuple[float, int | None, tuple[float, float] | None]]) -> Table:
    """The labels that are missed most, from each one's recall, the rows that it was measured on, and its interval.

    They go by the top of the interval, so that a label with one unlucky row does not head the list.
    """
    ranked = sorted(recalls.items(), key=lambda item: (item[1][2] or (0, item[1][0]))[1])[:MOST_WEAKEST]
    rows = [
        (name, rows, recall, interval_text(ends))
        for name, (recall, rows, ends) in sorted(ranked, key=lambda item: item[1][0])
    ]
    title = "The weakest labels" if len(recalls) > len(rows) else "Each label, the weakest first"
    return Table(
        f"{title} (recall is the share of its rows that were found)", ("label", "rows", "recall", "95% interval"), rows
    )
