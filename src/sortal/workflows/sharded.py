"""From a corpus that no process holds to a tuned model."""

from dataclasses import replace
from functools import partial

import numpy as np

from sortal.errors import MemoryLimitError
from sortal.features.encoding import Encoder, Encodings, documents, least_frequencies
from sortal.features.text import TextFeatures, Tokeniser
from sortal.methods.base import Fold
from sortal.methods.linear import Linear
from sortal.methods.settings import Settings
from sortal.model.model import Model, positive_class
from sortal.reading.options import ReadOptions
from sortal.reading.table import Table
from sortal.runners.threads import Runner
from sortal.scaling.fitting import SHARDED_METHODS, ShardedFit
from sortal.scaling.shards import Chunks, Shard
from sortal.scaling.sizes import Shares
from sortal.scaling.survey import Reader, Survey, Withholding, survey
from sortal.scaling.terms import Frequencies, frequencies_in, with_all_terms
from sortal.tuning.columns import beside_text
from sortal.tuning.folds import hold_out, related_rows
from sortal.tuning.held_out import Scored
from sortal.tuning.search import Search
from sortal.workflows.finish import Fitted, model_of
from sortal.workflows.recipe import Recipe, searched, start_search

_FEWEST_ROWS_TO_TUNE_ON = 200


def train_in_shards(chunks: Chunks, reading: ReadOptions, recipe: Recipe, runner: Runner, started: float) -> Model:
    shares, recipe, has_dev = Shares(runner.memory), replace(recipe, among=SHARDED_METHODS), recipe.dev is not None
    found = survey(chunks, reading, shares.sample, recipe.seed, not has_dev, runner.progress.notice)
    schema, tuned = found.reader.schema, _search_sample(found, reading, recipe, runner, started)
    best, beside = tuned.best(), beside_text(tuned)
    encoder, sampled = (
        tuned.encoded(best.method, best.settings)[0],
        tuned.dataset.size - (tuned.dev.size if tuned.dev else 0),
    )
    judge = _judge(tuned, found, positive_class(found.label_counts, schema))
    del tuned  # Its tokens and matrix are the largest things held.

    encoder = _for_all_rows(encoder, best.settings, chunks, found, shares.terms)
    shards = chunks.vectorised(partial(_shard, found.reader, found.withholding, encoder))
    withheld = Shard(encoder.transform(judge.dataset, runner)[judge.folds.order], judge.truth)
    assert isinstance(best.method, Linear)
    counts = np.array(list(found.label_counts.values()))
    fit, shortlist = ShardedFit(
        shards, withheld, not has_dev, counts, found.rows, judge.positive, best.method.loss, best.settings, recipe.seed
    ).run(judge.depth(best.settings), runner)

    runner.progress.start("Setting thresholds")
    judge.trials.append(judge.judge(best.method, best.settings, Scored(shortlist)))
    facts = {"rows_to_choose_settings": sampled, "rows_to_set_thresholds": judge.dataset.size}
    fitted = Fitted(encoder, fit._replace(facts=dict(facts)), found.rows, found.label_counts, found.fingerprints)
    return model_of(fitted, judge, schema, recipe.target, beside)


def _search_sample(found: Survey, reading: ReadOptions, recipe: Recipe, runner: Runner, started: float) -> Search:
    """What a search needs depends on the terms and the labels too, so the sample may have to shrink."""
    while True:
        try:
            sample = found.dataset(found.sample, runner.progress.notice)
            return searched(start_search(sample, found.reader.schema, reading, recipe, runner), recipe, started)
        except MemoryLimitError:
            if len(found.sample) < 2 * _FEWEST_ROWS_TO_TUNE_ON:
                raise
            found = found.halved()


def _judge(tuned: Search, found: Survey, positive: int | None) -> Search:
    """A search of the withheld rows, which sets thresholds and calibration. The sample's trials are its scouts."""
    if tuned.dev is None:
        rows, what = (
            found.dataset(found.withheld),
            "hold-out" if found.withholding.from_time is None else "later period",
        )
    else:
        labels = replace(tuned.labels, matrix=tuned.labels.matrix[-tuned.dev.size :])
        rows, what = replace(tuned.dev, labels=labels), "dev set"
    assert rows.labels is not None
    everyone = trained = np.arange(rows.size)  # As the training rows, they only say which labels can be scored.
    if tuned.dev is None and not rows.labels.multi_label:
        all_withheld = np.array([count == found.label_counts[name] for name, count in rows.labels.counts.items()])
        trained = everyone[~all_withheld[rows.labels.matrix.indices]]
    folds = hold_out(Fold(trained, everyone), rows.labels.matrix, related_rows(rows, 5), tuned.seed, what)
    scouted, encodings = tuned.scouted or tuned.trials, Encodings(rows, tuned.runner)
    return Search(
        rows,
        positive,
        folds,
        tuned.metric,
        tuned.seed,
        tuned.runner,
        encodings,
        None,
        tuned.deep_lists,
        scouted=scouted,
    )


def _for_all_rows(encoder: Encoder, settings: Settings, chunks: Chunks, found: Survey, most_terms: int) -> Encoder:
    """The terms are the whole corpus's. The sample is enough for the scales and categories of other columns."""
    if not isinstance(encoder.features, TextFeatures):
        return encoder
    min_df = least_frequencies(settings, found.rows)
    count = partial(_frequencies, found.reader, encoder.features.tokeniser, tuple(min_df))
    features = with_all_terms(encoder.features, chunks.each("Counting terms", count), found.rows, min_df, most_terms)
    return replace(encoder, features=features)


def _frequencies(reader: Reader, tokeniser: Tokeniser, kinds: tuple[str, ...], table: Table) -> Frequencies:
    return frequencies_in(documents(reader.dataset(table)[0]), tokeniser, kinds)


def _shard(reader: Reader, withholding: Withholding, encoder: Encoder, table: Table) -> Shard:
    dataset, table = reader.dataset(table)
    assert dataset.labels is not None
    kept = np.flatnonzero(~withholding.picks(dataset, table, reader))
    return Shard(encoder.transform(dataset, Runner(1))[kept], dataset.labels.matrix[kept])
