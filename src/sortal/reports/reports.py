"""The reports of `train`, `evaluate`, `compare` and `drift`."""

from dataclasses import replace
from pathlib import PurePath

from sortal.errors import InputError, counted, listed
from sortal.messages import worded
from sortal.reports.columns import columns_section
from sortal.reports.drift import drift_report
from sortal.reports.labels import labels_section, weakest_sentence
from sortal.reports.layout import Page, Section, page
from sortal.reports.mistakes import mistakes_section
from sortal.reports.probabilities import probabilities_section
from sortal.reports.ranking import ranking_section, significance_section
from sortal.reports.search import learning_section, search_blocks
from sortal.reports.target import target_section
from sortal.results.comparison import ComparisonResult
from sortal.results.drift import DriftResult
from sortal.results.evaluation import EvaluationResult
from sortal.results.questions import ByQuestionResult
from sortal.results.training import TrainingResult
from sortal.wording.display import Table
from sortal.wording.figures import metric_title

_FEWEST_ROWS_NAMED = 5


def report_of(result: object, quote_rows: bool, flags: bool) -> str:
    return page(*_page_of(result, quote_rows), flags=flags)


def _page_of(result: object, quote_rows: bool) -> Page:
    match result:
        case TrainingResult():
            return _training_report(result, quote_rows)
        case EvaluationResult():
            return _evaluation_report(result, quote_rows)
        case ComparisonResult():
            return _comparison_report(result, quote_rows)
        case DriftResult():
            return drift_report(result)
        case ByQuestionResult():
            return _as_one({name: _page_of(own, quote_rows) for name, own in result.targets.items()})
    raise InputError("Only training, evaluating, comparing and drift have a report. Print this result instead.")


def _as_one(pages: dict[str, Page]) -> Page:
    """The questions' pages, one after another, under a table of their leads."""
    sections = [Section("Questions", [Table("", (), [(name, lead) for name, (_, lead, *_) in pages.items()])])]
    sections += [replace(one, title=f"{name}: {one.title}") for name, (*_, own, _) in pages.items() for one in own]
    warnings = [
        replace(one, message=f"For {name!r}: " + one.message) for name, (*_, own) in pages.items() for one in own
    ]
    return (
        next(iter(pages.values()))[0],
        f"The model answers {len(pages)} questions: {listed(pages)}.",
        sections,
        warnings,
    )


def _training_report(training: TrainingResult, quote_rows: bool) -> Page:
    estimate, held_out = training.estimate, training.held_out
    if estimate is None:
        return (
            "A classifier",
            training.headline(),
            [Section("Summary", [*training.parts()[1:], *training.details()])],
            [],
        )
    summary = [part for part in training.parts()[1:] if held_out is None or not _lists_labels(part)]
    chosen = (training.members[0].method, training.settings)
    tuning = [
        "Each candidate was scored on rows that it was not fitted on. The winner's score is a little flattered by "
        "having won, so quote the estimate above. The default search also weighs how good each one's probabilities "
        "are, so its winner may not head the table.",
        *training.details(),
        *training.objective_parts(),
        training.search_table(),
        *search_blocks(training.candidates, metric_title(estimate.metric, estimate.kind), chosen),
    ]
    columns = columns_section(training.importance)
    if held_out is None:
        note = "A saved model keeps no rows. For curves and mistakes, ask for a report when training or evaluating."
        counts = sorted(training.label_counts.items(), key=lambda item: -item[1])
        labels = Section("Labels", [note, Table("Every label", ("label", "training rows"), counts)])
        sections = [Section("Summary", summary), columns, labels]
    else:
        sections = [
            Section("Summary", [weakest_sentence(held_out), *summary, *held_out.branch_tables()]),
            target_section(held_out, training.target),
            columns,
            labels_section(held_out),
            mistakes_section(held_out.judged, quote_rows),
            probabilities_section({"": held_out}),
        ]
    sections += [learning_section(training.learning_curve, training.curve_notes()), Section("Tuning", tuning)]
    return (_title("A classifier", "for", held_out), training.headline(), sections, training.warnings)


def _evaluation_report(evaluation: EvaluationResult, quote_rows: bool) -> Page:
    shown = {value: own for value, own in evaluation.by.items() if quote_rows or own.rows >= _FEWEST_ROWS_NAMED}
    summary = [part for part in replace(evaluation, by=shown).parts()[1:] if not _lists_labels(part)]
    if hidden := len(evaluation.by) - len(shown):
        summary.append(
            f"Not shown: {counted(hidden, 'value')} of {evaluation.by_column!r} with under {_FEWEST_ROWS_NAMED} "
            "rows, as a value so rare may give a row away. " + worded("To see them, add {quote_rows:True}.")
        )
    sections = [
        Section("Summary", [_subjects(evaluation), weakest_sentence(evaluation), *summary]),
        target_section(evaluation, evaluation.target),
        labels_section(evaluation),
        mistakes_section(evaluation.judged, quote_rows),
        probabilities_section({"": evaluation}),
    ]
    subject = "An evaluation" + ("" if evaluation.model_file is None else f" of {_short(evaluation.model_file)}")
    return (_title(subject, "on", evaluation), evaluation.headline(), sections, evaluation.warnings)


def _subjects(evaluation: EvaluationResult) -> Table:
    """Which model was scored on which data, as a report is read far from the call that made it."""
    file, dataset = evaluation.model_file, evaluation.judged.dataset
    facts = {
        "Model": [file and _short(file), evaluation.model],
        "Data": [None if dataset is None else _short(dataset.source), counted(evaluation.rows, "row")],
    }
    return Table("", (), [(name, ": ".join(filter(None, parts))) for name, parts in facts.items() if any(parts)])


def _comparison_report(comparison: ComparisonResult, quote_rows: bool) -> Page:
    leader = comparison.results[0]
    candidates = [candidate for system in comparison.results for candidate in system.candidates]
    title = metric_title(comparison.metric, leader.evaluation.kind)
    sections = [
        Section("Release check", comparison.release.parts() if comparison.release else []),
        ranking_section(comparison),
        significance_section(comparison),
        labels_section(leader.evaluation, f"Labels, for {leader.method}"),
        mistakes_section(leader.evaluation.judged, quote_rows, f"Mistakes of {leader.method}"),
        probabilities_section({system.method: system.evaluation for system in comparison.results}),
        Section("Tuning", search_blocks(candidates, title, (leader.method, leader.settings))),
    ]
    return (
        _title(counted(len(comparison.results), "system"), "on", leader.evaluation),
        comparison.lead,
        sections,
        comparison.warnings,
    )


def _title(subject: str, joint: str, evaluation: EvaluationResult | None) -> str:
    dataset = None if evaluation is None else evaluation.judged.dataset
    return subject if dataset is None else f"{subject} {joint} {_short(dataset.source)}"


def _short(path: str) -> str:
    """A file's name with its folder's, which says which it is without giving away where it lies."""
    return str(PurePath(*PurePath(path).parts[-2:]))


def _lists_labels(part: Table | str) -> bool:
    """The terminal's short lists, of labels and of confusions, give way to sections of their own."""
    return isinstance(part, Table) and (
        tuple(part.headers[:1]) == ("label",)
        or (part.headers[:1] == ("truth",) and "called positive" not in part.headers)
    )
