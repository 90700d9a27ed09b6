"""Learn a corpus's columns and labels, and draw from it a sample to tune on and rows to withhold."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.fingerprints import fingerprints, to_keep
from sortal.data.schema import Schema
from sortal.errors import InputError, counted
from sortal.messages import option
from sortal.reading.columns.groups import group_names
from sortal.reading.columns.order import times_of_rows
from sortal.reading.labelled import TrainingReader, silent
from sortal.reading.labels.affirmative import with_affirmative
from sortal.reading.labels.classes import merged, report_lookalikes, with_positive
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable, joined
from sortal.reading.read import infer, refuse_untrainable, with_times_and_groups
from sortal.scaling.shards import Chunks

_MOST_ROWS_TO_TUNE_ON, _MOST_ROWS_WITHHELD = 50_000, 100_000
_LARGEST_SHARE_WITHHELD = 0.2
_ROWS_A_RARE_LABEL = 20
_SHARE_OF_A_STOCK_PHRASE = 0.01
_REFERENCE = re.compile("[0-9]{4,}")


@dataclass(frozen=True)
class Withholding:
    """A rule that picks the same rows wherever and in whatever chunks it meets them. Related rows go together."""

    share: float
    seed: int
    group_column: str | None = None
    stock_phrases: frozenset[tuple[str, ...]] = frozenset()
    from_time: float | None = None

    def picks(self, dataset: Dataset, table: RawTable, reader: TrainingReader) -> Array:
        if self.from_time is not None:
            return np.asarray(times_of_rows(table, reader.options) >= self.from_time)
        keys = np.array(table.places, np.uint64) + np.uint64(1 << 32)
        related = [group_names(self.group_column, table)] if self.group_column else _without_references(dataset)
        for row, cells in enumerate(zip(*related, strict=True)):
            if cells not in self.stock_phrases and (key := "\n".join(cells).strip()):
                keys[row] = zlib.crc32(key.encode("utf-8", "surrogatepass"))
        return np.asarray(_chances(keys, self.seed, 1) < self.share)


class Survey(NamedTuple):
    reader: TrainingReader
    withholding: Withholding
    sample: RawTable
    withheld: RawTable
    rows: int
    label_counts: dict[str, int]
    fingerprints: Array

    def dataset(self, table: RawTable, notify: Notify = silent) -> LabelledData:
        return with_times_and_groups(*self.reader.read_chunk(table), self.reader.schema, self.reader.options, notify)

    def halved(self) -> "Survey":
        return self._replace(sample=self.sample.only([row % 2 == 0 for row in range(len(self.sample))]))


def survey(chunks: Chunks, options: ReadOptions, budget: int, seed: int, withhold: bool, notify: Notify) -> Survey:
    """The corpus's columns and labels, a sample and the withheld rows.

    `budget` is the most `bytes_to_train` for each of the sample and the withheld rows.
    """
    affordable, total = budget / max(chunks.training_bytes, 1), max(chunks.rows, 1)
    sampled = min(affordable, _MOST_ROWS_TO_TUNE_ON / total, 1)
    glimpse = joined(chunks.each("Finding the columns", partial(_uniform, max(sampled, 200 / total), seed)))
    # The class of interest may be too rare to be among these rows.
    found = infer(glimpse, None, replace(options, positive=()), lambda notice: notify(f"{notice} (Seen in a sample.)"))
    reader = TrainingReader(found.schema, options)

    labellings: Counter[tuple[str, ...]] = Counter()
    for some in chunks.each("Counting labels", partial(_labellings, reader)):
        labellings.update(some)
    rows = labellings.total()
    if rows < chunks.rows:
        notify(f"Left out {counted(chunks.rows - rows, 'row')} of {glimpse.source} with no label.")
    report_lookalikes(sorted({name for names in labellings for name in names}), notify)
    schema = with_positive(found.schema, list(labellings), options.positive) if options.positive else found.schema
    counts: Counter[str] = Counter()
    for names, times in zip(merged(list(labellings), schema, silent), labellings.values(), strict=True):
        counts.update(dict.fromkeys(names, times))
    counts = Counter({name: counts[name] for name in schema.kind.ordered(counts)})
    reader = TrainingReader(schema := with_affirmative(schema, counts), options, tuple(counts))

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
    result = Survey(reader, withholding, joined(samples), joined(withheld), rows, dict(counts), prints)
    if len(result.sample) < 2 or (withhold and len(result.withheld) < 2):
        raise InputError(
            f"{glimpse.source} has too few distinct rows, groups or times to train in shards within this memory.",
            remedy="Raise " + option("memory") + ", or give it as one file.",
        )
    refuse_untrainable(replace(found, dataset=found.dataset.labelled(result.dataset(result.sample).labels)), options)
    return result


def drawn(chunks: Chunks, share: float, seed: int, group: str | None = None) -> RawTable:
    """This share of the rows, or of the groups with all their rows."""
    draw = partial(_uniform, share, seed) if group is None else partial(_in_groups, group, share, seed)
    return joined(chunks.each("Sampling", draw))


def _in_groups(group: str, share: float, seed: int, table: RawTable) -> RawTable:
    keys = [zlib.crc32(name.encode("utf-8", "surrogatepass")) for name in group_names(group, table)]
    return table.only((_chances(np.array(keys, np.uint64), seed, 0) < share).tolist())


def _withholding(glimpse: Dataset, schema: Schema, share: float, seed: int, notify: Notify) -> Withholding:
    if glimpse.groups is not None:
        if glimpse.times is not None and share:
            remedy = "To allow for drift too, give " + option("dev") + "."
            notify("In shards, whole groups are withheld, not the latest rows. " + remedy)
        return Withholding(share, seed, schema.group or schema.columns("id")[0])
    if glimpse.times is not None and share:
        return Withholding(share, seed, from_time=float(np.quantile(glimpse.times, 1 - share, method="higher")))
    copies = Counter(zip(*_without_references(glimpse), strict=True))
    most = max(2, _SHARE_OF_A_STOCK_PHRASE * glimpse.size)
    return Withholding(share, seed, stock_phrases=frozenset(text for text, count in copies.items() if count > most))


def _without_references(dataset: Dataset) -> list[list[str]]:
    """The text columns, with every long number the same."""
    return [[_REFERENCE.sub("0", text) for text in texts] for texts in dataset.texts.values()]


def _uniform(share: float, seed: int, table: RawTable) -> RawTable:
    return table.only((_chances(np.array(table.places, np.uint64), seed, 0) < share).tolist())


def _labellings(reader: TrainingReader, table: RawTable) -> Counter[tuple[str, ...]]:
    parsed = reader.labels(table)
    return Counter(map(tuple, compress(parsed.rows, parsed.present)))


def _draw(
    reader: TrainingReader, withholding: Withholding, rates: Mapping[str, float], least: float, table: RawTable
) -> tuple[RawTable, RawTable, Array]:
    """The sampled rows, the withheld rows, and all rows' fingerprints.

    A row is sampled at the rate of its rarest label.
    """
    dataset, table = reader.read_chunk(table)
    withheld = withholding.picks(dataset, table, reader)
    marks = dataset.labels.matrix.tocoo()
    own_rates = np.full(len(table), least)
    np.maximum.at(own_rates, marks.row, np.array(list(rates.values()))[marks.col])
    sampled = ~withheld & (_chances(np.array(table.places, np.uint64), withholding.seed, 0) < own_rates)
    return table.only(sampled.tolist()), table.only(withheld.tolist()), to_keep(fingerprints(dataset, private=True))


def _chances(keys: Array, seed: int, purpose: int) -> Array:
    """A number in [0, 1) that depends on the key alone, by the SplitMix64 mixer (Steele, Lea and Flood 2014)."""
    mixed = (keys + np.uint64((2 * seed + purpose + 1) << 30)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
