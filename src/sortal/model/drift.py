"""Watch a stream of a model's answers for rows that are unlike its training data."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sortal.data.dataset import Dataset
from sortal.data.schema import date_part, positive_class
from sortal.data.warnings import DataWarning
from sortal.decisions.shortlist import Shortlist
from sortal.drift.expectation import Expectation
from sortal.drift.forecast import Doubt, forecast_interval
from sortal.drift.from_views import SEEN, summary_from_views
from sortal.drift.shifts import LEAST_SHIFT, column_shift, distance, word_shifts
from sortal.drift.summary import Summary, summarised_columns, word_counts
from sortal.errors import InputError, counted, listed
from sortal.messages import command
from sortal.metrics.tally import ratio
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import predict_data
from sortal.output.public import Drift, Training
from sortal.reading.raw.options import ReadOptions
from sortal.results.drift import ColumnShift, LabelShift, WordShift
from sortal.results.predictions import Predictions
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner

FEWEST_ROWS = 20
_MOST_ROWS_HELD, _MOST_TEXTS_HELD = 10_000, 2000
_LEAST_FALL, _STANDARD_ERRORS = 0.06, 4
_MOST_COLUMNS_DESCRIBED = 3
_LEAST_LABEL_SHIFT = 0.5
_DOUBT_FOR_A_FALL = 3
_NO_SUMMARY = (
    "This model holds no summary of its training data, so only large changes in numbers, categories and words can be "
    "seen. Train it again for the whole check."
)


class DriftMonitor:
    """Holds sums and a bounded random sample, so that it can follow any number of rows."""

    def __init__(
        self, pipeline: Pipeline, training: Training, with_every_answer: bool = True, name: str | None = None
    ) -> None:
        self._trained_on = "the training data" if name is None else f"the training data of {name}"
        self._pipeline, self._training, self._with_every_answer = pipeline, training, with_every_answer
        positive, schema = positive_class(training.label_counts, pipeline.schema), pipeline.schema
        self._expectation = Expectation(len(pipeline.labels), schema.kind, training.metric, positive)
        self._most = _MOST_TEXTS_HELD if schema.text_columns else _MOST_ROWS_HELD
        self._random, self._keys = np.random.default_rng(0), np.zeros(0)
        self._sample: Dataset | None = None
        self.rows = 0

    def add(self, answers: Predictions) -> None:
        # Each row draws a key, and the lowest keys are kept.
        self.rows += answers.inputs.size
        keys = self._random.random(answers.inputs.size)
        new = np.sort(np.argsort(keys)[: self._most])
        some = slice(None) if self._with_every_answer else np.argsort(keys)[: self._most // 2]
        # As on held-out rows, only a shortlist counts. The calibration never saw the labels below it.
        chances, depth = answers.probabilities[some], self._pipeline.decider.depth
        listed = Shortlist.of(chances, depth)
        self._expectation.add(
            answers.assigned[some],
            listed.matrix(np.take_along_axis(chances, listed.labels, 1), chances.shape[1]),
            answers.paths.take(some) if answers.paths is not None and self._pipeline.decider.abstain_below else None,
        )
        rows = answers.inputs.take(new).features()
        keys, rows = np.append(self._keys, keys[new]), rows if self._sample is None else self._sample.concat(rows)
        kept = np.sort(np.argsort(keys)[: self._most])
        self._keys, self._sample = keys[kept], rows.take(kept)

    def warnings(self) -> list[DataWarning]:
        """A warning if the rows so far have drifted."""
        return self.result().warnings if self.rows >= FEWEST_ROWS else []

    def result(self) -> Drift:
        pipeline, training, sample = self._pipeline, self._training, self._sample
        if sample is None:
            raise InputError("There are no rows to check for drift. Give a file with some.")
        views = [member.view for member in pipeline.members]
        summary, now = pipeline.summary or summary_from_views(views, training.rows), self._expectation.facts()
        columns, words, doubts = self._input_shifts(summary, sample)
        before, too_few = summary.answers, self.rows < FEWEST_ROWS
        label_shift, labels_moved, labels = self._label_shifts(summary, now)
        usual_sureness, fall = self._sureness_fall(before, now)
        # Unsure rows may be of a class that the model lacks, and their probabilities are then too high by far.
        # A rise may be as hollow.
        doubt = Doubt.greatest([*doubts, Doubt(labels_moved), Doubt(max(_DOUBT_FOR_A_FALL * fall, -fall))])
        metric, judged = training.metric, training.estimate
        known = {} if judged is None else judged.metrics
        estimate, expected = known.get(metric), now["metric"]
        is_plain = metric in ("accuracy", "micro_f1") and not pipeline.schema.kind.multi_label
        if (not is_plain or pipeline.schema.columns("weight")) and estimate is not None and before:
            # Expected counts know no weights, and flatter or slight rare labels. They did so on the held-out rows too.
            expected = min(max(expected + estimate - before["metric"], 0.0), 1.0)
        abstains = not pipeline.schema.kind.multi_label and bool(pipeline.decider.abstain_below or pipeline.familiarity)
        answered_before = before.get("answered", known.get("coverage"))

        def interval(name: str, value: float, share_before: float = 1, share: float = 1) -> tuple[float, float] | None:
            if judged is None or not (doubt.allows_a_forecast and share):
                return None
            low, sizes = judged.intervals.get(name, (0, 1))[0], before.get("rows", training.rows)
            # The rows in doubt may all be among the answers.
            own = Doubt(*(part / share for part in doubt))
            return forecast_interval(value, known.get(name) or 0, low, sizes * share_before, now["rows"] * share, own)

        ends, right = interval(metric, expected), now["accuracy_when_answered"]
        if pipeline.levels and (measured := known.get("accuracy_when_answered")) is not None:
            # A sum of children may understate their parent. It did so on the held-out rows too.
            right = min(max(right + measured - before["accuracy_when_answered"], 0.0), 1.0)
        right_ends = interval("accuracy_when_answered", right, answered_before or 1, now["answered"] * abstains)
        reasons = _column_reasons(columns)
        if labels_moved >= _LEAST_LABEL_SHIFT:
            reasons.append(
                f"The mix of labels has changed: {label_shift:.0%} of the answers have shifted to other labels."
            )
        if fall >= _LEAST_FALL:
            reasons.append(
                f"The model is less sure of them: its likeliest label has {now['sureness']:.0%} on average, "
                f"against {usual_sureness:.0%} in training."
            )
        warnings, notes = [], [] if pipeline.summary else [_NO_SUMMARY]
        if too_few:
            said = f"Drift cannot be told from chance in {counted(self.rows, 'row')}."
            warnings.append(DataWarning("few-examples", (), said))
        elif reasons:
            said = " ".join([f"The rows of {sample.source} are unlike {self._trained_on}.", *reasons])
            warnings.append(DataWarning("drift", tuple(column.name for column in columns if column.drifted), said))
        if not too_few and (answers := round(now["answered"] * now["rows"])) < FEWEST_ROWS:
            notes.append(f"A change in the mix of labels cannot be told from chance in {counted(answers, 'answer')}.")
        return Drift(
            source=sample.source,
            rows=self.rows,
            metric=metric,
            expected=expected if ends else None,
            expected_interval=ends,
            estimate=estimate,
            abstains=abstains,
            answered=now["answered"],
            answered_before=answered_before,
            accuracy_when_answered=right if right_ends else None,
            accuracy_when_answered_interval=right_ends,
            accuracy_when_answered_before=known.get("accuracy_when_answered") if abstains else None,
            label_shift=label_shift,
            labels=labels,
            columns=columns,
            words=words,
            warnings=warnings,
            notes=notes,
            unchecked=judged is None,
        )

    def _input_shifts(
        self, summary: Summary, sample: Dataset
    ) -> tuple[list[ColumnShift], list[WordShift], list[Doubt]]:
        cells, words = summarised_columns(sample), list[WordShift]()
        # A month's batch has one month, and a day's has one weekday.
        calendar = {
            date_part(name, part)
            for name in self._pipeline.schema.columns("date")
            for part in ("month", "weekday", "hour")
        }
        if self._pipeline.summary is None:  # It knows nothing of empty cells, and of a category only whether it saw it.
            for name, numbers in sample.numbers.items():
                cells[name] = np.nan_to_num(numbers, nan=getattr(summary.columns.get(name), "centre", 0))
            for name, known in self._pipeline.categories.items():
                new = known.unseen(sample.categories[name])
                cells[name] = [cell if cell in new else SEEN for cell in sample.categories[name]]
        found = {
            name: column_shift(name, summary, cells[name], name in sample.texts)
            for name in summary.columns
            if name in cells and name not in calendar
        }
        shifts, doubts = {name: shift for name, (shift, _) in found.items()}, [doubt for _, doubt in found.values()]
        if summary.words:
            seen = word_counts(sample.documents()) if self._pipeline.summary else word_counts(sample.documents(), None)
            moved, words = word_shifts(summary.words, summary.texts, seen, sample.size)
            doubts.append(Doubt(strange=moved))
            name = max(sample.texts, key=lambda name: sum(map(len, sample.texts[name])))
            by_words = ColumnShift(name, moved, moved >= LEAST_SHIFT, _words_change(words, moved))
            shifts[name] = max(shifts.get(name, by_words), by_words, key=lambda one: (one.drifted, one.shift))
        return sorted(shifts.values(), key=lambda one: (not one.drifted, -one.shift)), words, doubts

    def _label_shifts(self, summary: Summary, now: dict[str, Any]) -> tuple[float, float, list[LabelShift]]:
        """The share of the answers that moved to other labels, how much is beyond chance, and each label's shares."""
        counts = np.array(list(self._training.label_counts.values())) / max(self._training.rows, 1)
        before, after = np.array(summary.answers.get("labels", counts)), np.array(now["labels"])
        mixes = ratio(before, before.sum()), ratio(after, after.sum())
        # Only the rows that get a label are evidence.
        sizes = (
            summary.answers.get("rows", self._training.rows) * summary.answers.get("answered", 1),
            now["rows"] * now["answered"],
        )
        beyond_chance = distance(*mixes, *sizes)[1] if round(min(sizes)) >= FEWEST_ROWS else 0.0
        order = np.argsort(-np.abs(after - before), kind="stable").tolist()
        labels = [LabelShift(self._pipeline.labels[at], float(before[at]), float(after[at])) for at in order]
        return float(np.abs(mixes[0] - mixes[1]).sum() / 2), beyond_chance, labels

    def _sureness_fall(self, before: dict[str, Any], now: dict[str, Any]) -> tuple[float, float]:
        """The likeliest label's mean probability in training, and its fall or rise since, if that is beyond chance."""
        # Calibrated probabilities are right as often as they say, so an older model's accuracy stands in for them.
        if self._training.estimate is None:  # Its sureness in training was on rows that it had learned from.
            return 0.0, 0.0
        judged = None if self._pipeline.schema.kind.multi_label else self._training.estimate
        usual = before.get("sureness", judged.accuracy if judged and judged.metrics.get("coverage") is None else 0)
        deviation = max(now["sureness_deviation"], before.get("sureness_deviation", 0.5))
        error = deviation * (1 / now["rows"] + 1 / before.get("rows", self._training.rows)) ** 0.5
        fall = usual - now["sureness"]
        return usual, fall if usual and abs(fall) >= _STANDARD_ERRORS * error else 0.0


def _column_reasons(columns: list[ColumnShift]) -> list[str]:
    moved = [column for column in columns if column.drifted]
    reasons = [f"In {column.name!r}, {column.change}." for column in moved[:_MOST_COLUMNS_DESCRIBED]]
    others = [column.name for column in moved[_MOST_COLUMNS_DESCRIBED:]]
    return reasons + [f"{listed(others)} moved too."] * bool(others)


def _words_change(words: list[WordShift], moved: float) -> str:
    risen, fallen = ([one.word for one in words if (one.after > one.before) == up][:4] for up in (True, False))
    said = [
        f"{listed(some)} {'is' if len(some) == 1 else 'are'} {how}"
        for some, how in ((risen, "commoner"), (fallen, "rarer"))
        if some
    ]
    if said:
        return f"{' and '.join(said)} than in training"
    return f"{moved:.0%} of the usual words are gone" if moved else "no word has moved beyond chance"


def drift_of(pipeline: Pipeline, training: Training, data: Any, options: ReadOptions, runner: Runner) -> Drift:
    monitor = DriftMonitor(pipeline, training)
    runner.progress.start("Predicting")
    for answers in predict_data(pipeline, data, options, runner):
        monitor.add(answers)
    drift = monitor.result()
    for warning in drift.warnings:
        runner.progress.warn(warning)
    return drift


def watched(
    chunks: Iterable[Predictions], pipeline: Pipeline, training: Training, progress: Progress
) -> Iterator[Predictions]:
    """The same chunks, and after the last, one notice if their rows have drifted."""
    monitor = None
    for answers in chunks:
        yield answers
        if monitor is not None or answers.first_row + answers.inputs.size > FEWEST_ROWS:  # One text must stay quick.
            monitor = monitor or DriftMonitor(pipeline, training, with_every_answer=False)
            monitor.add(answers)
    if monitor is not None:
        report_drift(monitor, progress)


def report_drift(monitor: DriftMonitor, progress: Progress) -> None:
    for warning in monitor.warnings():
        progress.notice(
            f"{warning.message} The answers may be worse than estimated: see " + command("drift", "model.drift") + "."
        )
