"""Label the rows that matter."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self

from sortal.data.schema import FEATURE_ROLES
from sortal.errors import InputError
from sortal.labelling.answer_file import AnswerFile, Skip, labels_output
from sortal.labelling.chooser import Chooser
from sortal.labelling.classes import class_name
from sortal.labelling.from_list import as_it_stands, described_classes
from sortal.labelling.given import read_given
from sortal.labelling.ledger import Ledger
from sortal.labelling.pool import Pool, as_pool
from sortal.messages import option, worded
from sortal.model.model import Model
from sortal.option_table import between, taking
from sortal.options import TrainOptions
from sortal.output.access import Sources
from sortal.output.files import Output, PathLike
from sortal.output.public import Training
from sortal.output.ris import DECIDED, ris_record
from sortal.reading.labels.structure import grades_in
from sortal.reading.lists.class_list import names_a_file
from sortal.reading.raw.answers import DRAW, GIVEN, RANDOM, SEARCHED
from sortal.reading.raw.cells import LIST_TYPES, plain
from sortal.reading.raw.options import NUMERIC, ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN
from sortal.results.guidance import FEWEST_ROWS_TO_JUDGE
from sortal.results.labelling import LEVEL_TO_STOP, LabellingStatus
from sortal.runners.progress import Progress, Unannounced
from sortal.runners.threads import Runner
from sortal.targets.kinds import plain_kind
from sortal.targets.registry import kind_named
from sortal.tuning.validation import FEWEST_RANDOM_ROWS
from sortal.workflows.like import options_like
from sortal.workflows.recipe import Recipe
from sortal.workflows.train import run_training

_ANSWERS_A_REFIT = 100
"""Up to so many answers, each one is fitted. After that, each hundredth more."""
_GROWTH_FOR_AN_ESTIMATE = 1.1
_NOT_FOR_A_POOL = ("positive", "time", "weight", "class_names")


class _Step(NamedTuple):
    """A row's state before it was changed."""

    row: int
    labels: tuple[str, ...] | None
    skip: Skip | None


class Labeller:
    """Offers the rows of a pool that teach most, or with `find`, those likeliest to be of that class.

    `pool` is a path, a list of paths, a frame or a list of texts. `labelled` gives rows that have their labels already:
    a path, a frame, or a pair of texts and labels. With a `path`, each answer is on disk before `answer` returns, and a
    new Labeller goes on from there. Keywords such as `task="multi-label"` and `use` are those of `sortal.train`.
    `classes` is a list of names, or a file or a frame that describes them.
    """

    @taking(ReadOptions)
    def __init__(
        self,
        pool: Any,
        classes: Any = None,
        *,
        find: Any = None,
        encoder: str | os.PathLike[str] | None = None,
        path: str | os.PathLike[str] | None = None,
        seed: int = 0,
        labelled: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> None:
        options, runner = ReadOptions.of(**reading), Runner.of(threads, progress=progress)
        recipe, notify = Recipe.of(TrainOptions.of(seed=seed, encoder=encoder)), runner.progress.notice
        if unsuited := [name for name in _NOT_FOR_A_POOL if getattr(options, name)]:
            raise InputError(option(unsuited[0]) + " plays no part in labelling. Give it to training.")
        if options.target:
            remedy = worded(
                "For levels, give {classes} a list with a column parent. Label each question in a run of its own."
            )
            raise InputError(worded("Labelling fills in one column, so it takes no {target}."), remedy=remedy)
        if options.order not in ((), NUMERIC) and classes in (None, [], ()):
            classes = options.order
        self.listed = described_classes(classes, notify)
        pool = as_pool(pool)
        self._sources = Sources.of(pool, labelled, encoder, classes if names_a_file(classes) else None)
        classes = classes if self.listed is None else self.listed.leaves
        if isinstance(classes, str):
            raise InputError(f"classes takes a list of names, such as {classes.split(',')!r}.", option="classes")
        if options.order and classes:
            classes = grades_in(options.order, names := list(map(class_name, classes))).ordered(names)
        if path is not None:
            labels_output(path, self._sources).check()
        runner.progress.start("Reading")
        given, file = read_given(labelled, options, notify), None if path is None else AnswerFile(path, self._sources)
        self._recipe, self._runner = recipe, recipe.with_cache(runner)
        try:
            earlier = [] if file is None else file.read_notes().label_columns
            self.pool = Pool.read(
                pool, options, [*earlier, *(name for part in given for name in part.label_columns)], notify
            )
            """For Sortal's own commands, like `ledger` and `chooser`. Their parts may change between releases."""
            self.ledger = Ledger(self.pool, file, notify)
            loaded = recipe.encoder_for(self.pool.dataset, self._runner)
            self.ledger.begin(
                () if classes is None else classes,
                False if options.order else None if options.task is None else kind_named(options.task).multi_label,
                given,
                find,
            )
            self.chooser = Chooser(self.ledger, loaded, recipe.options.seed, self._runner, self.listed)
        except BaseException:
            if file is not None:
                file.close()
            raise
        self._is_closed, self._draws = False, dict[int, str]()
        self._steps = [_Step(row, None, None) for row, one in self.ledger.by_row.items() if one.draw != GIVEN]
        self._record = cache(lambda row, labels: ris_record(self.pool.cells(row), labels))
        self._training: Training | None = None
        self._estimated_at, self._estimated_on = 0, 0

    @property
    def classes(self) -> list[str]:
        return list(self.ledger.notes.classes)

    @property
    def answers(self) -> dict[int, Any]:
        """By row, its label or its list of them."""
        lists = self.ledger.notes.multi_label
        return {
            row: [*labels] if lists else labels[0]
            for row, one in self.ledger.by_row.items()
            if (labels := one.labels) is not None
        }

    @property
    def pool_teaches(self) -> bool:
        """Whether training should learn from the rows that have no answer, even with no list of classes."""
        answers, has_encoder = self.ledger.labelled, self._recipe.options.encoder is not None
        are_enough = len(answers) >= FEWEST_ROWS_TO_JUDGE and len({one.labels for one in answers if one.labels}) > 1
        return has_encoder and are_enough and self.ledger.notes.find is None

    def next(self, count: int = 1) -> list[int]:
        """The best rows to label, as positions in the pool from 0. There are fewer only when the pool runs out."""
        count = between(0, 2**62, int)("count", count)
        fitted_at, ledger = self.chooser.fitted_at, self.ledger
        if fitted_at is None or ledger.changes - fitted_at > len(ledger.answers) // _ANSWERS_A_REFIT:
            self.chooser.refit()
        return self.offer(count)

    def offer(self, count: int, without: Collection[int] = ()) -> list[int]:
        """The same as `next`, by the last fit, so that it never waits."""
        offered = self.chooser.offer(count, without)
        self._draws |= offered
        return list(offered)

    def answer(self, row: int, label: Any) -> None:
        """Give a row its label, or if multi-label a list of them. An earlier answer is replaced."""
        row, are_lists = self.checked(row), self.ledger.notes.multi_label
        labels = label if isinstance(label := plain(label), LIST_TYPES) else [label]
        if not are_lists and len(labels) != 1:
            raise InputError(worded("A row takes one label. For several, or none, start with {task:multi-label}."))
        self._change(row, tuple(sorted(set(map(class_name, labels)))), None)

    def skip(self, row: int, for_good: bool | None = None) -> None:
        """Leave a row without a label. With `find` it comes back before the stop, unless this is its second skip."""
        row, ledger = self.checked(row), self.ledger
        draw = ledger.by_row[row].draw if row in ledger.by_row else self._draws.get(row, SEARCHED)
        self._change(row, None, ledger.skip_for(row, draw, row in ledger.skipped if for_good is None else for_good))

    def clear(self, row: int) -> None:
        """Take back a row's answer or its skip, so that it may be offered again."""
        self._change(self.checked(row), None, None)

    def undo(self) -> int | None:
        """The row whose last answer or skip is taken back, or None if there is none."""
        if not self._steps:
            return None
        self._put(*self._steps[-1])
        return self._steps.pop().row

    def add_class(self, name: Any) -> None:
        """Add a class before any row has it. An answer adds its own."""
        self.ledger.add_class(name)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class in every answer. If `new` is a class already, the two are merged."""
        self._replace_class(class_name(old), class_name(new))

    def remove_class(self, name: Any) -> None:
        """Remove a class from every answer. In a single-label task, its rows may then be offered again."""
        self._replace_class(class_name(name), None)

    def _replace_class(self, old: str, new: str | None) -> None:
        self._refuse_if_closed()
        self.ledger.replace_class(old, new)
        self._steps = [
            step._replace(labels=self.ledger.relabelled(step.labels, {old: new})) if step.labels else step
            for step in self._steps
        ]
        self._training = self.chooser.fitted_at = None

    def search(self, words: str, most: int | None = 20) -> list[int]:
        """The first rows that hold all the words, or with `most=None` all of them."""
        return self.pool.search(words)[:most]

    def latest(self, most: int) -> list[int]:
        """The rows that were last answered or skipped, the latest first."""
        rows, ledger = dict.fromkeys(step.row for step in reversed(self._steps)), self.ledger
        return [row for row in rows if row in ledger.by_row or str(row + 1) in ledger.notes.skipped][:most]

    def to_ris(self, path: PathLike | None = None, *, every_answer: bool = False, overwrite: bool = False) -> str:
        """The answered rows as RIS, each with its class as a keyword. It is also written to `path` if one is given.

        With `find`, it has only the rows of that class, unless `every_answer`.
        """
        self._record(0, ())  # Rows that are no papers are refused before any has an answer.
        find, answers = self.ledger.notes.find, sorted(self.ledger.by_row.items())
        wanted = [(row, one.labels or ()) for row, one in answers]
        text = "".join(self._record(*one) for one in wanted if every_answer or find is None or find in one[1])
        if path is not None:
            sources = Sources.of(self._sources, self.ledger.file and self.ledger.file.name)
            Output(path, DECIDED, sources, overwrite).write(text.encode())
        return text

    def status(self) -> LabellingStatus:
        """The counts, the estimate, and whether it is time to stop."""
        self.renew_estimate()
        return self.last_status()

    def last_status(self) -> LabellingStatus:
        """The same as `status`, with the estimate as it was last made, so that it never waits."""
        ledger, find, training = self.ledger, self.ledger.notes.find, self._training
        answers, skipped = ledger.labelled, len(ledger.skipped)
        counts = dict.fromkeys(self.classes, 0) | Counter(label for one in answers for label in one.labels or ())
        unread, random = len(self.pool) - len(ledger.by_row), sum(answer.draw == RANDOM for answer in answers)
        status = LabellingStatus(
            len(ledger.by_row), skipped, unread - skipped, random, counts, find, duplicates=self.pool.duplicates
        )
        if find is None:
            return (
                status
                if training is None
                else replace(status, estimate=training.estimate, learning_curve=training.learning_curve)
            )
        reading, waiting = ledger.reading(), len(ledger.to_return)
        p_value = reading.p_value()
        needed = reading.still_needed() + (waiting if p_value < LEVEL_TO_STOP else skipped)
        found_at = [read for read, one in enumerate(ledger.by_row.values(), 1) if find in (one.labels or ())]
        return replace(status, p_value=p_value, to_return=waiting, to_read=needed, found_at=found_at)

    def renew_estimate(self) -> None:
        """Train as `train` would, if the answers have changed by a tenth since that was last done."""
        changes, answers = self.ledger.changes, self.ledger.labelled
        if sum(answer.draw == RANDOM for answer in answers) < FEWEST_RANDOM_ROWS or self.ledger.notes.find:
            self._training = None
        elif (
            self._training is None or changes - self._estimated_at >= (_GROWTH_FOR_AN_ESTIMATE - 1) * self._estimated_on
        ):
            self._estimated_at, self._estimated_on, self._training = changes, len(answers), self._estimate()

    def _estimate(self) -> Training | None:
        try:
            model = self._trained({"learning_curve": True}, replace(self._runner, progress=Unannounced(Progress())))
        except InputError:  # As with one class so far.
            return None
        return None if any(one.kind == "chosen-rows" for one in model.training.warnings) else model.training

    def train(self, **options: Any) -> Model:
        """A model of the answers and of the rows that were labelled already. Keywords are those of `sortal.train`."""
        runner = Runner.of(options.get("threads") or self._runner.threads, options.get("memory"), self._runner.progress)
        model = self._trained(options, replace(runner, cache=self._runner.cache))
        model.training = model.training.made_from(self._sources, self.ledger.file and self.ledger.file.name)
        return model

    def _trained(self, options: dict[str, Any], runner: Runner) -> Model:
        pool, answers, notes = self.pool, self.ledger.labelled, self.ledger.notes
        if not answers:
            raise InputError("No row has a label yet, so there is nothing to train on.")
        table = pool.table_of([one.cells if one.row is None else pool.cells(one.row) for one in answers])
        labels = [[*one.labels] if notes.multi_label else one.labels[0] for one in answers if one.labels is not None]
        table = replace(table, columns=table.columns | {LABEL_COLUMN: labels, DRAW: [one.draw for one in answers]})
        # The whole pool showed the columns' kinds better than the answered rows can.
        given: dict[str, Any] = {role: pool.schema.columns(role) for role in FEATURE_ROLES}
        given |= {name: getattr(pool.options, name) for name in ("missing", "group", "id", "date_order", "order")}
        given |= {"use": pool.schema.feature_columns, "label": LABEL_COLUMN, "decimal": pool.schema.decimal}
        given |= {
            "task": plain_kind(bool(notes.multi_label)).name,
            "seed": self._recipe.options.seed,
            "encoder": self._recipe.options.encoder,
        }
        given |= (
            {"positive": notes.find} if len(notes.classes) == 2 and not (notes.multi_label or given["order"]) else {}
        )
        if self.listed is not None and pool.dataset.texts:
            given |= {"classes": as_it_stands(self.listed, notes), "unlabelled": pool.table}
        elif self.pool_teaches and not options.keys() & {"dev", "cluster", "positive"}:
            given["unlabelled"] = pool.table
        given |= {name: value for name, value in options.items() if value is not None}
        with options_like(TrainOptions.with_settings(given), has_label_column=True) as asked:
            rows, recipe = replace(table, is_typed=True, source="the answers"), Recipe.of(asked)
            model = run_training(rows, None, recipe, recipe.with_cache(runner))
        for warning in model.training.warnings:
            runner.progress.warn(warning)
        return model

    def close(self) -> None:
        """Free the file for another process. Nothing is lost without this."""
        if self.ledger.file is not None and not self._is_closed:
            self.ledger.file.close()
            self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return repr(self.last_status())

    def checked(self, row: Any) -> int:
        """The row as a position in the pool. Anything else is refused."""
        return int(between(0, len(self.pool) - 1, int)("row", row))

    def _change(self, row: int, labels: tuple[str, ...] | None, skip: Skip | None) -> None:
        old = self.ledger.by_row.get(row)
        step = _Step(row, None if old is None else old.labels, self.ledger.skipped.get(row))
        self._put(row, labels, skip)
        self._steps.append(step)

    def _put(self, row: int, labels: tuple[str, ...] | None, skip: Skip | None) -> None:
        self._refuse_if_closed()
        if row in self.ledger.by_row:
            self._draws[row] = self.ledger.by_row[row].draw
        self.ledger.put(row, labels, self._draws.get(row, SEARCHED), skip)

    def _refuse_if_closed(self) -> None:
        if self._is_closed:
            raise InputError("This Labeller is closed. Make another on the same path, to go on.")
