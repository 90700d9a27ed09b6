"""Learn a corpus's columns and labels, and draw from it a sample to tune on and rows to withhold."""

import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError, counted
from sortal.model.fingerprints import fingerprints, to_keep
from sortal.model.rows import in_columns
from sortal.reading.cells import as_texts
from sortal.reading.classes import merged, report_lookalikes, with_positive
from sortal.reading.columns import Features, without_missing
from sortal.reading.dataset import Dataset, Labels
from sortal.reading.labelled import Whole, labelled_dataset
from sortal.reading.labels import RowLabels, parse_labels
from sortal.reading.matrix_columns import MatrixMatch
from sortal.reading.options import ReadOptions
from sortal.reading.read import infer, refuse_untrainable, with_times_and_groups
from sortal.reading.schema import Schema
from sortal.reading.table import Notify, Table, joined
from sortal.reading.times import read_times
from sortal.scaling.shards import Chunks

_MOST_ROWS_TO_TUNE_ON, _MOST_ROWS_WITHHELD = 50_000, 100_000
_LARGEST_SHARE_WITHHELD = 0.2
_ROWS_A_RARE_LABEL = 20
_SHARE_OF_A_STOCK_PHRASE = 0.01


def _silent(_: str) -> None:
    """What there is to say of a sample is no true count of the corpus."""


@dataclass(frozen=True)
class Reader:
    """Reads any of the corpus's rows by one schema."""

    schema: Schema
    options: ReadOptions
    names: tuple[str, ...] = ()
    """Every label of the corpus."""

    def labelled(self, table: Table) -> tuple[Table, RowLabels]:
        """With the schema's columns, and without the rows that lack their label."""
        schema = self.schema
        table = replace(table, columns={name: table.cells(name) for name in schema.roles})
        cells, columns = without_missing(table, schema.missing, ()), schema.columns("label")
        parsed = parse_labels(cells, columns, _silent, schema.label_lists, schema.label_separators)
        if parsed.lists or all(parsed.rows):
            return table, parsed
        return table.only(list(map(bool, parsed.rows))), replace(parsed, rows=list(filter(None, parsed.rows)))

    def dataset(self, table: Table) -> tuple[Dataset, Table]:
        schema, (table, parsed) = self.schema, self.labelled(table)
        matrix = None if schema.matrix_width is None else MatrixMatch(schema, table.source).matrix(table)
        features = Features(schema, {name: name for name in schema.feature_columns}, self.options, table)
        id_column = next(iter(schema.columns("id")), None)
        dataset, table = labelled_dataset(Whole(table, matrix, ()), parsed, schema, features, id_column, _silent)
        assert dataset.labels is not None
        labels = Labels(self.names, in_columns(dataset.labels, self.names), schema.multi_label)
        return replace(dataset, labels=labels), table


@dataclass(frozen=True)
class Withholding:
    """A rule that picks the same rows wherever and in whatever chunks it meets them. Related rows go together."""

    share: float
    seed: int
    group_column: str | None = None
    stock_phrases: frozenset[tuple[str, ...]] = frozenset()
    from_time: float | None = None

    def picks(self, dataset: Dataset, table: Table, reader: Reader) -> Array:
        if self.from_time is not None:
            return np.asarray(read_times(table, reader.schema.columns("time")[0], reader.options) >= self.from_time)
        keys = np.array(table.places, np.uint64) + np.uint64(1 << 32)
        related = [as_texts(table.cells(self.group_column))] if self.group_column else dataset.texts.values()
        for row, cells in enumerate(zip(*related, strict=True)):
            if cells not in self.stock_phrases and (key := "\n".join(cells).strip()):
                keys[row] = zlib.crc32(key.encode("utf-8", "surrogatepass"))
        return np.asarray(_chances(keys, self.seed, 1) < self.share)


class Survey(NamedTuple):
    reader: Reader
    withholding: Withholding
    sample: Table
    withheld: Table
    rows: int
    label_counts: dict[str, int]
    fingerprints: Array

    def dataset(self, table: Table, notify: Notify = _silent) -> Dataset:
        return with_times_and_groups(*self.reader.dataset(table), self.reader.schema, self.reader.options, notify)

    def halved(self) -> "Survey":
        return self._replace(sample=self.sample.only([row % 2 == 0 for row in range(len(self.sample))]))


def survey(chunks: Chunks, options: ReadOptions, budget: int, seed: int, withhold: bool, notify: Notify) -> Survey:
    """`budget` is the most `bytes_to_train` for each of the sample and the withheld rows."""
    affordable, total = budget / max(chunks.training_bytes, 1), max(chunks.rows, 1)
    sampled = min(affordable, _MOST_ROWS_TO_TUNE_ON / total, 1)
    glimpse = joined(chunks.each("Finding the columns", partial(_uniform, max(sampled, 200 / total), seed)))
    # The class of interest may be too rare to be among these rows.
    found = infer(glimpse, None, replace(options, positive=()), lambda notice: notify(f"{notice} (Seen in a sample.)"))
    reader = Reader(found.schema, options)

    labellings: Counter[tuple[str, ...]] = Counter()
    for some in chunks.each("Counting labels", partial(_labellings, reader)):
        labellings.update(some)
    rows = labellings.total()
    if rows < chunks.rows:
        notify(f"Left out {counted(chunks.rows - rows, 'row')} of {glimpse.source} with no label.")
    report_lookalikes(sorted({name for names in labellings for name in names}), notify)
    schema = with_positive(found.schema, list(labellings), options.positive) if options.positive else found.schema
    counts: Counter[str] = Counter()
    for names, times in zip(merged(list(labellings), schema, _silent), labellings.values(), strict=True):
        counts.update(dict.fromkeys(names, times))
    counts = Counter(dict(sorted(counts.items())))
    reader = Reader(schema, options, tuple(counts))

    share = min(affordable, _MOST_ROWS_WITHHELD / total, _LARGEST_SHARE_WITHHELD) if withhold else 0
    withholding = _withholding(found.dataset, schema, share, seed, notify)
    fewest = min(_ROWS_A_RARE_LABEL, sampled * rows / (4 * max(len(counts), 1)))
    rates = {name: max(sampled, fewest / count) for name, count in counts.items()}
    samples, withheld, prints = [], [], np.zeros(0, np.uint64)
    draw = partial(_draw, reader, withholding, rates, sampled)
    for its_sample, its_withheld, its_prints in chunks.each("Sampling", draw):
        samples.append(its_sample)
        withheld.append(its_withheld)
        prints = to_keep(np.concatenate([prints, its_prints]))
    drawn = Survey(reader, withholding, joined(samples), joined(withheld), rows, dict(counts), prints)
    if len(drawn.sample) < 2 or (withhold and len(drawn.withheld) < 2):
        raise InputError(
            f"{glimpse.source} has too few distinct rows, groups or times to train in shards within this memory. "
            "Raise --memory, or give it as one file."
        )
    refuse_untrainable(replace(found, labels=drawn.dataset(drawn.sample).labels or found.labels), options)
    return drawn


def _withholding(glimpse: Dataset, schema: Schema, share: float, seed: int, notify: Notify) -> Withholding:
    if glimpse.groups is not None:
        if glimpse.times is not None and share:
            notify("In shards, whole groups are withheld, not the latest rows. To allow for drift too, give --dev.")
        return Withholding(share, seed, (schema.columns("group") or schema.columns("id"))[0])
    if glimpse.times is not None and share:
        return Withholding(share, seed, from_time=float(np.quantile(glimpse.times, 1 - share, method="higher")))
    copies = Counter(zip(*glimpse.texts.values(), strict=True))
    most = max(2, _SHARE_OF_A_STOCK_PHRASE * glimpse.size)
    return Withholding(share, seed, stock_phrases=frozenset(text for text, count in copies.items() if count > most))


def _uniform(share: float, seed: int, table: Table) -> Table:
    return table.only((_chances(np.array(table.places, np.uint64), seed, 0) < share).tolist())


def _labellings(reader: Reader, table: Table) -> Counter[tuple[str, ...]]:
    return Counter(map(tuple, reader.labelled(table)[1].rows))


def _draw(
    reader: Reader, withholding: Withholding, rates: Mapping[str, float], least: float, table: Table
) -> tuple[Table, Table, Array]:
    """A row is sampled at the rate of its rarest label."""
    dataset, table = reader.dataset(table)
    assert dataset.labels is not None
    withheld, marks, own_rates = (
        withholding.picks(dataset, table, reader),
        dataset.labels.matrix.tocoo(),
        np.full(len(table), least),
    )
    np.maximum.at(own_rates, marks.row, np.array(list(rates.values()))[marks.col])
    sampled = ~withheld & (_chances(np.array(table.places, np.uint64), withholding.seed, 0) < own_rates)
    return table.only(sampled.tolist()), table.only(withheld.tolist()), to_keep(fingerprints(dataset))


def _chances(keys: Array, seed: int, purpose: int) -> Array:
    """A number in [0, 1) that depends on the key alone, by the SplitMix64 mixer (Steele, Lea and Flood 2014)."""
    mixed = (keys + np.uint64((2 * seed + purpose + 1) << 30)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
