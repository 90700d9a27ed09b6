"""A model's graph: to write, with its tokenizer, and to run beside the model."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import Dataset
from sortal.errors import InputError, counted
from sortal.exporting.encoders import tokenizer_of
from sortal.exporting.inputs import feeds_of
from sortal.exporting.pipelines import graph_of
from sortal.features.embeddings import EmbeddingView
from sortal.model.holdings import parts_of
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import predict_rows
from sortal.output.access import Sources
from sortal.output.files import Kind, Output, PathLike
from sortal.output.kinds import opening_with
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_inputs, read_inputs_by
from sortal.runners.progress import Progress, Unannounced
from sortal.runners.threads import Runner

GRAPH = opening_with("exported graph", rb"\x08.\x12\x06Sortal", is_editable=False)
_TOLERANCE, _TOLERANCE_WITH_AN_ENCODER, _SHARE_OF_TIES = 1e-4, 1e-2, 0.002
_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE, _CHARACTERS_FOR_AN_ENCODER = 256, 200_000, 4000


class Agreement(NamedTuple):
    rows: int
    largest_difference: float
    """Between probabilities."""
    different_answers: int
    tolerance: float

    @property
    def holds(self) -> bool:
        """A row whose probability is at a cut, or tied, may go either way."""
        return self.largest_difference <= self.tolerance and self.different_answers <= _SHARE_OF_TIES * self.rows

    def sentence(self) -> str:
        answers = (
            f"the answers differ in {self.different_answers:,}"
            if self.different_answers
            else "every answer is the same"
        )
        return (
            f"On {counted(self.rows, 'row')}, the largest difference in a probability is {self.largest_difference:.1e} "
            f"(allowed: {self.tolerance:.0e}), and {answers}."
        )


class ExportedGraph:
    def __init__(self, pipelines: Mapping[str, Pipeline]) -> None:
        self._pipelines, graph = pipelines, graph_of(pipelines)
        self.content: bytes = graph.SerializeToString()
        self.metadata = {one.key: json.loads(one.value) for one in graph.metadata_props}
        views = [part for one in pipelines.values() for member in one.members for part in parts_of(member.view)]
        self.tokenizer = next((tokenizer_of(one.encoder) for one in views if isinstance(one, EmbeddingView)), None)

    def outputs(self, path: PathLike, sources: Sources, overwrite: bool) -> list[tuple[Output, bytes]]:
        """Each file, which is known to be writable, with its content."""
        files = [(Output(path, GRAPH, sources, overwrite), self.content)]
        if self.tokenizer is not None:
            content, beside = self.tokenizer.to_str().encode(), Path(path).with_name("tokenizer.json")
            if Path(path).name == beside.name:
                raise InputError(
                    "The graph and its tokenizer would both be named tokenizer.json. End the name with .onnx."
                )
            # Another graph in this folder may need the one that is there, unless this one replaces that graph.
            is_alone = Path(path).is_file() and [*beside.parent.glob("*.onnx")] in ([], [Path(path)])
            kind = Kind(
                "tokenizer of this encoder",
                lambda old: old.read_bytes() == content or (is_alone and GRAPH.recognises(Path(path))),
                False,
            )
            files.append((Output(beside, kind, sources, overwrite), content))
        for output, _ in files:
            output.check()
        return files

    def run(self, rows: Sequence[Dataset]) -> dict[str, Array]:
        """The graph's outputs, for the same rows as each question reads them."""
        values = self._session.run(None, feeds_of(rows, self.metadata["inputs"], self.tokenizer))
        return {one.name: value for one, value in zip(self._session.get_outputs(), values, strict=True)}

    def agreement(self, data: Any, options: ReadOptions, runner: Runner) -> Agreement:
        """How far the graph is from the model on these rows."""
        schemas, rows, largest, different = [one.schema for one in self._pipelines.values()], 0, 0.0, 0
        chunks = (
            read_inputs_by(schemas, data, options, runner.progress.notice)
            if schemas[1:]
            else zip(read_inputs(data, schemas[0], options, runner.progress.notice), strict=True)
        )
        quiet = Runner(runner.threads, progress=Unannounced(Progress()))
        for batch in (batch for chunk in chunks for batch in self._batches(chunk)):
            found, differs = self.run(batch), np.zeros(batch[0].size, bool)
            for (name, pipeline), own in zip(self._pipelines.items(), batch, strict=True):
                (expected,), suffix = predict_rows(pipeline, [own], quiet), name and f"_{name}"
                gaps = np.abs(found["probabilities" + suffix] - expected.probabilities)
                largest = max(largest, float(np.nan_to_num(gaps, nan=1).max()))
                differs |= (found["answers" + suffix] != expected.assigned.toarray()).any(axis=1)
                if expected.paths is not None:
                    nodes = self.metadata["nodes" + suffix]
                    paths = ([nodes[node] for node in path if node >= 0] for path in found["path" + suffix])
                    differs |= [
                        path != [one for one, _ in steps] for path, steps in zip(paths, expected.steps, strict=True)
                    ]
            rows, different = rows + len(differs), different + int(differs.sum())
            runner.progress.advance(len(differs))
        if not rows:
            raise InputError("There are no rows to check the graph on. Give a file with some.")
        return Agreement(rows, largest, different, _TOLERANCE if self.tokenizer is None else _TOLERANCE_WITH_AN_ENCODER)

    def _batches(self, rows: Sequence[Dataset]) -> Iterator[list[Dataset]]:
        """The rows by length, so that little of a batch is padding."""
        lengths = np.ones(rows[0].size, int) + sum(
            np.fromiter(map(len, cells), int) for cells in rows[0].texts.values()
        )
        order, room = (
            np.argsort(-lengths),
            _CHARACTERS_AT_ONCE if self.tokenizer is None else _CHARACTERS_FOR_AN_ENCODER,
        )
        most = min(_ROWS_AT_ONCE, max(2**20 // sum(len(one.labels) for one in self._pipelines.values()), 1))
        while len(order):
            some, order = np.split(order, [np.clip(room // lengths[order[0]], 1, most)])
            yield [one.take(some) for one in rows]

    @cached_property
    def _session(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        return onnxruntime.InferenceSession(self.content, providers=["CPUExecutionProvider"])
