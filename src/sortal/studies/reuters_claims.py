"""What Li and Yang claim, each with the rule by which it is judged."""

from typing import TypeAlias

from sortal.output.public import Comparison
from sortal.results.comparison import p_text
from sortal.studies.findings import Gain
from sortal.wording.figures import interval_text

KNN_FOR_MICRO = "kNN on 2,000 terms"
UNPENALISED = {name: f"{name} with λ = 0" for name in ("LLSF", "NNet")}
_PUBLISHED_LLSF = 0.6398
_CLOSE = 0.03
_PENALISED = ("LLSF", "LR", "NNet", "SVM")

Sweep: TypeAlias = list[dict[str, float]]
"""At each of the paper's λ, its `penalty`, `micro_f1` and `macro_f1`."""
Claim: TypeAlias = tuple[str, str, bool]
"""What is claimed, what was measured, and whether the claim holds."""


def claims(everything: Comparison, sweeps: dict[str, Sweep], last: str) -> list[Claim]:
    systems = {system.method: system for system in everything.results}

    def ahead(claim: str, of: str, over: str) -> Claim:
        # With too few labels for the paper's t-test, the bootstrap stands in.
        test = "macro-t" if everything.test(of, over, "macro-t") else "bootstrap"
        gain = Gain.between(everything, of, over, test)
        return claim, f"macro-F1 {gain}; {test} p {p_text(gain.p_value)}", gain.real and gain.difference > 0

    def spread(metric: str) -> float:
        values = [systems[name].metrics[metric] for name in _PENALISED]
        return float(max(values) - min(values))

    llsf, ends = systems["LLSF"].macro_f1, systems["LLSF"].intervals["macro_f1"]
    peaks = {name: max(sweep, key=lambda point: point["macro_f1"])["penalty"] for name, sweep in sweeps.items()}
    return [
        (
            f"LLSF reaches a macro-F1 of {_PUBLISHED_LLSF}.",
            f"{llsf:.4f} (95% interval {interval_text(ends)})",
            llsf >= _PUBLISHED_LLSF,
        ),
        ahead("LLSF is significantly ahead of the SVM.", "LLSF", "SVM"),
        (
            f"LLSF, LR, NNet and the SVM score alike (taken as within {_CLOSE}).",
            f"they span {spread('micro_f1'):.3f} in micro-F1 and {spread('macro_f1'):.3f} in macro-F1",
            max(spread("micro_f1"), spread("macro_f1")) <= _CLOSE,
        ),
        (
            "LLSF, LR and NNet each peak at a λ above 0.",
            "on validation rows, " + ", ".join(f"{name} peaks at {peak:g}" for name, peak in peaks.items()),
            all(peaks.values()),
        ),
        *(ahead(f"The penalty improves {name} significantly.", name, bare) for name, bare in UNPENALISED.items()),
        ahead("Tuning each label's threshold improves the SVM.", "SVM", "SVM cut at zero"),
        ("NB is the weakest of the eight.", f"{last} is last, at {systems[last].macro_f1:.3f}", last == "NB"),
    ]
