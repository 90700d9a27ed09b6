"""Whole pipelines as one graph, with its outputs and its metadata."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from onnx import ModelProto

from sortal.decisions.blend import Blend
from sortal.exporting.calibrations import probabilities_of
from sortal.exporting.decisions import answers_of, consistent, mean_grade, paths_of
from sortal.exporting.graph import Graph, Value
from sortal.exporting.inputs import Inputs
from sortal.exporting.matrices import Blocks
from sortal.exporting.refusals import refusal
from sortal.exporting.scorers import has_converter, radial, scores_of, transposed
from sortal.exporting.views import matrix_of
from sortal.features.joined import JoinedView
from sortal.features.terms.view import TermView
from sortal.messages import option, worded
from sortal.model.pipeline import Pipeline
from sortal.targets.grades import Grades
from sortal.targets.levels import Levels

_Outputs = dict[str, tuple[Value, Sequence[int]]]


def graph_of(pipelines: Mapping[str, Pipeline]) -> ModelProto:
    """The graph of these questions. A lone one has the name "", and its outputs and metadata have no suffix."""
    graph, outputs, described = Graph(), _Outputs(), dict[str, dict[str, Any]]()
    metadata: dict[str, Any] = {} if "" in pipelines else {"targets": list(pipelines)}
    for pipeline in pipelines.values():
        _refuse_what_has_no_form(pipeline)
        Inputs(graph, pipeline.schema, described).declare_all()
    for name, pipeline in pipelines.items():
        suffix, kind = name and f"_{name}", pipeline.schema.kind
        own = _outputs(pipeline, Inputs(graph, pipeline.schema, described))
        about: dict[str, Any] = {"labels": pipeline.labels, "task": kind.name}
        if isinstance(kind, Levels):
            about |= {"levels": kind.levels, "nodes": [node[-1] for node in kind.tree.nodes]}
        outputs |= {key + suffix: one for key, one in own.items()}
        metadata |= {key + suffix: one for key, one in about.items()}
    return graph.model(outputs, {key: json.dumps(one) for key, one in (metadata | {"inputs": described}).items()})


def _refuse_what_has_no_form(pipeline: Pipeline) -> None:
    if pipeline.known_rows is not None:
        raise refusal("the labels of stored rows", "Train it without " + option("store_rows", True))
    for member in (member for member in pipeline.members if not has_converter(member.scorer)):
        remedy = worded("Train it with another {method}, and without ") + option("store_rows", True)
        raise refusal(f"the method {member.method}", remedy)
    if pipeline.familiarity is not None and pipeline.familiarity.rows is None:
        view = pipeline.members[pipeline.familiarity.member].view
        view = view.parts[0] if isinstance(view, JoinedView) else view
        if isinstance(view, TermView) and view.features.blocks[0].kind != "words":
            raise refusal(
                worded("{reject_unfamiliar} without words"), worded("Train it with words among its {features}")
            )


def _outputs(pipeline: Pipeline, inputs: Inputs) -> _Outputs:
    kind, decider, count = pipeline.schema.kind, pipeline.decider, len(pipeline.labels)
    matrices = [matrix_of(member.view, inputs) for member in pipeline.members]
    of_members = [scores_of(member.scorer, matrix) for member, matrix in zip(pipeline.members, matrices, strict=True)]
    scores = _blended(pipeline.blend, of_members)
    chances, is_familiar, more = (
        probabilities_of(decider, scores),
        _is_familiar(pipeline, inputs, matrices, of_members),
        _Outputs(),
    )
    if isinstance(kind, Levels):
        above = {}
        for one in pipeline.levels:
            own = [scores_of(scorer, matrices[member]) for member, scorer in one.scorers.items()]
            above[one.level] = probabilities_of(one.decider, _blended(one.blend, own))
        chances = consistent(kind.tree, chances, above, pipeline.levels[0].share if above else 0)
        best, on_the_way, given = paths_of(decider, kind.tree, chances)
        given = given if is_familiar is None else given & is_familiar
        answers = best.equals(np.arange(count)) & given.to(np.int64).sum().equals(kind.tree.lengths)
        nodes = inputs.graph.constant(kind.tree.at.T, np.int64)[best.reshaped(-1)]
        more["path"] = nodes.where(given, -1), [len(kind.levels)]
        more["path_probabilities"] = on_the_way.where(given, 0).to(np.float32), [len(kind.levels)]
    else:
        answers = answers_of(decider, scores, chances)
        answers = answers if is_familiar is None else answers & is_familiar
    if isinstance(kind, Grades):
        more["mean_grade"] = mean_grade(kind, chances).reshaped(-1).to(np.float32), []
    return {"probabilities": (chances.to(np.float32), [count]), "answers": (answers, [count]), **more}


def _blended(blend: Blend, scores: Sequence[Value]) -> Value:
    weighted = (one if weight == 1 else one * weight for one, weight in zip(scores, blend.weights, strict=True))
    return reduce(add, weighted).to(np.float32)


def _is_familiar(
    pipeline: Pipeline, inputs: Inputs, matrices: Sequence[Blocks], scores: Sequence[Value]
) -> Value | None:
    """[rows, 1], unless the model refuses no row."""
    if (check := pipeline.familiarity) is None:
        return None
    matrix = matrices[check.member] if check.table is None else matrix_of(check.table, inputs)
    if check.rows is None:
        measure = (scores[check.member].max() - check.floor).at_least(0)
        measure = measure if matrix.known_shares is None else measure * matrix.known_shares.then("Sqrt")
    elif check.kernel.name == "rbf":
        measure = radial(matrix, check.rows, check.kernel.gamma).max().to(np.float32)
    else:
        measure = matrix.times(transposed(check.rows)).max().to(np.float32)
    return ~(measure < check.cut)
