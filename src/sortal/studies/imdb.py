"""For sentiment, what do bigrams, the weighting and a radial kernel each add?"""

from pathlib import Path
from typing import Any

from sortal.reports.layout import Section
from sortal.reports.ranking import ranking_section
from sortal.studies.findings import Findings, Gain, gains_chart, gains_table
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, class_folders, find, json_lines, required

_FEATURES = ("words", "words+bigrams")
_WEIGHTINGS: dict[str, dict[str, Any]] = {
    "log counts": {"idf_power": 0},
    "ltc": {},
    "ltc with class ratios": {"nb_weight": 0.5},
}
_FOR_KERNELS = 4000


def read(path: Path) -> tuple[Rows, Rows]:
    def split(name: str) -> Rows:
        if file := find(path, f"{name}.jsonl"):
            return json_lines(file)
        folder = required(path, name, under=["aclImdb"])
        return class_folders({label: folder / label for label in ("neg", "pos")})

    return split("train").with_at_least(5, path), split("test").with_at_least(1, path)


def run(lab: Lab, training: Rows, test: Rows) -> Findings:
    tested = [
        lab.tested(f"{features}, {weighting}", training, test, method="squared-svm", features=features, **settings)
        for features in _FEATURES
        for weighting, settings in _WEIGHTINGS.items()
    ]
    sample = training.shuffled(lab.seed).first(_FOR_KERNELS)
    linear, radial = (f"{kernel} on {len(sample):,}" for kernel in ("linear", "radial"))
    tested += [
        lab.tested(linear, sample, test, method="svm", features="words", folds=3),
        lab.tested(radial, sample, test, method="kernel-svm", features="words", folds=3),
    ]
    ranking = lab.compared(tested, "the test set", on_test=True)
    gains = {
        "Bigrams": Gain.between(ranking, "words+bigrams, ltc", "words, ltc"),
        "IDF": Gain.between(ranking, "words+bigrams, ltc", "words+bigrams, log counts"),
        "Class ratios": Gain.between(ranking, "words+bigrams, ltc with class ratios", "words+bigrams, ltc"),
        "A radial kernel": Gain.between(ranking, radial, linear),
    }
    answer = "What each adds to accuracy. " + " ".join(
        f"{name}: {gain}, {gain.worded('a real gain', 'no more than chance', 'a real loss')}."
        for name, gain in gains.items()
    )
    note = (
        "All rows have unit length. Log counts are ltc without its IDF. Class ratios scale each term by its log-count "
        f"ratio, as NBSVM does. The kernels are compared on the words of {len(sample):,} training reviews. Every "
        "system is tuned on training rows and scored on the whole test set."
    )
    table = gains_table("What each step adds", list(gains.values()))
    sections = [Section("What each adds", [gains_chart(gains, "accuracy"), note, table]), ranking_section(ranking)]
    record = {**ranking.to_dict(), "gains": [*map(vars, gains.values())]}
    return Findings("IMDB: bigrams, weighting and kernels", answer, [ranking.ranking_table(), table], sections, record)
