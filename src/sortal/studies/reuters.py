"""Li and Yang (2003): eight classifiers on Reuters-21578, under the paper's own settings."""

from pathlib import Path
from typing import Any

from sortal.errors import InputError
from sortal.features.terms.chi_square import SELECTIONS
from sortal.methods.registry import METHODS
from sortal.reports.labels import labels_section
from sortal.reports.layout import Section
from sortal.reports.ranking import significance_section
from sortal.studies import reuters_figures as figures
from sortal.studies.findings import Findings
from sortal.studies.lab import Lab
from sortal.studies.reuters_claims import KNN_FOR_MICRO, UNPENALISED, Sweep, claims
from sortal.studies.sources import Rows, find, json_lines, required, text_of
from sortal.wording.display import Table

_COMMON = {"features": "words", "stop_words": "english", "stemmer": "porter", "threshold_rule": "scut-fbr"}
_BALANCED = {"positive_weight": 0.1, "balance": 1}
_PAPERS_LAMBDAS = {"LLSF": 1e-4, "LR": 1e-7, "NNet": 1e-7}
_LAMBDAS = (0.0, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
_METHODS = {"LLSF": "llsf", "LR": "logistic", "NNet": "nnet", "SVM": "svm"}
_METHODS |= {"Rocchio": "rocchio", "Prototype": "prototype", "kNN": "knn", "NB": "nb"}
_TABLE_ONE = "Table 1. Each classifier as a loss plus a penalty, summed over the labels"
_PROTOCOL = (
    "The paper does not state its term weighting. This run uses ltc on Porter stems without stop words, and raw "
    "counts for NB. Each label's threshold comes from five-fold cross-validation (SCutFBR).",
    "The paper's λ is read as the penalty on a mean loss, so lam = λ·n: 1e-4 for LLSF, and 1e-7 for LR and NNet. "
    "For those three a positive row weighs 0.1·N₋/N₊. The SVM's lam is cross-validated.",
    "χ² keeps 1,000 terms for NB and 2,000 for Rocchio (b = 2) and Prototype. kNN has k = 85, with 2,000 terms for "
    "micro-F1 and 1,000 for macro-F1. Where the paper is silent, the folds choose: the form of χ², fbr, and whether "
    "NB is smoothed. The test set chooses nothing.",
)


def read(path: Path) -> tuple[Rows, Rows]:
    index = find(path, "cats.txt", under=["reuters"])
    if index is None:
        return json_lines(required(path, "train.jsonl")), json_lines(required(path, "test.jsonl"))
    lines = [line.split() for line in text_of(index).splitlines() if line.strip()]

    def split(folder: str) -> Rows:
        own = [line for line in lines if line[0].startswith(f"{folder}/") and ".." not in line[0]]
        if not own:
            raise InputError(f"{index} lists no document under {folder}/.")
        return Rows([text_of(index.parent / name) for name, *_ in own], [labels for _, *labels in own])

    return split("training"), split("test")


def run(lab: Lab, training: Rows, test: Rows) -> Findings:
    systems, terms = {}, []
    for name, settings in _settings(len(training)).items():
        method = _METHODS[name.split()[0]]
        model = lab.trained(name, training, method=method, **_COMMON | settings)
        systems[name] = lab.evaluated(name, model, test)
        if name in _METHODS:
            fitted = ("by query" if value is None else value for value in (model.training_loss, model.penalty))
            terms.append((name, *(METHODS[method].statement or ()), *fitted))
    untuned = _COMMON | {name: systems["SVM"].settings[name] for name in ("lam", "positive_weight", "balance")}
    untuned["threshold_rule"] = "zero"
    at_zero = lab.tested("SVM cut at zero", training, test, method="svm", folds=2, **untuned)
    sweeps = _sweeps(lab, training)

    scheme, eight = "the test set", {name: systems[name] for name in _METHODS}
    ranking = lab.compared(list(eight.values()), scheme, on_test=True)
    last = min(eight, key=lambda name: eight[name].macro_f1)
    verdicts = claims(lab.compared([*systems.values(), at_zero], scheme), sweeps, last)
    for_micro = [systems[KNN_FOR_MICRO if name == "kNN" else name] for name in eight]
    lines = [(name, micro.micro_f1, eight[name].macro_f1) for name, micro in zip(eight, for_micro, strict=True)]
    scores = Table("On the test set", ("classifier", "micro-F1", "macro-F1"), lines)
    rows = [(claim, measured, "holds" if holds else "does not hold") for claim, measured, holds in verdicts]
    claimed = Table("The paper's claims", ("claim", "measured", "verdict"), rows)
    failed = [claim.rstrip(".") for claim, _, holds in verdicts if not holds]
    answer = f"{len(verdicts) - len(failed)} of the paper's {len(verdicts)} claims hold here."
    answer += f" These do not: {'; '.join(failed)}." if failed else ""
    headers = ("classifier", "loss at margin m", "penalty", "fitted loss", "fitted penalty")
    sections = [
        Section("Claims", [claimed]),
        Section("Loss and penalty", [Table(_TABLE_ONE, headers, terms), figures.losses()]),
        Section("The eight classifiers", [figures.eight(eight, for_micro), scores]),
        Section("The penalty", [figures.sweeps(sweeps, _PAPERS_LAMBDAS), figures.with_and_without(systems)]),
        significance_section(ranking),
        labels_section(systems["LLSF"].evaluation, "Labels, for LLSF"),
        Section("Protocol", _PROTOCOL),
    ]
    record = {
        **ranking.to_dict(),
        "claims": [{"claim": claim, "measured": measured, "holds": holds} for claim, measured, holds in verdicts],
        "others": [system.to_dict() for system in (*systems.values(), at_zero) if system.method not in eight],
        "lambdas": sweeps,
    }
    return Findings("Li and Yang's eight classifiers on Reuters", answer, [scores, claimed], sections, record)


def _settings(rows: int) -> dict[str, dict[str, Any]]:
    def selecting(terms: int) -> dict[str, Any]:
        return {"top_features": terms, "selection": SELECTIONS}

    return {
        **{name: _BALANCED | {"lam": paper * rows} for name, paper in _PAPERS_LAMBDAS.items()},
        "SVM": {"positive_weight": 1, "balance": 0},
        "Rocchio": {"b": 2, **selecting(2000)},
        "Prototype": selecting(2000),
        # kNN finds one set of neighbours for all labels, so it cannot keep terms label by label.
        "kNN": {"k": 85, "top_features": 1000, "selection": SELECTIONS[:-1]},
        KNN_FOR_MICRO: {"k": 85, "top_features": 2000, "selection": SELECTIONS[:-1]},
        "NB": {"alpha": (1, 0), **selecting(1000)},
        **{name: _BALANCED | {"lam": 0} for name in UNPENALISED.values()},
    }


def _sweeps(lab: Lab, training: Rows) -> dict[str, Sweep]:
    """Fitted on two thirds of the training rows, and scored on the rest."""
    fitted, held_out = map(training.take, training.folds(3, lab.seed)[0])
    lambda_of = {value * len(fitted): value for value in _LAMBDAS}
    settings = _COMMON | _BALANCED | {"lam": list(lambda_of), "fbr": 0.1}
    sweeps = {}
    for name in _PAPERS_LAMBDAS:
        tried = lab.validated(f"{name} against λ", fitted, method=_METHODS[name], dev=held_out, **settings).candidates
        sweeps[name] = [
            {"penalty": lambda_of[one.settings["lam"]], "micro_f1": one.micro_f1 or 0, "macro_f1": one.macro_f1 or 0}
            for one in sorted(tried, key=lambda one: one.settings["lam"])
        ]
    return sweeps
