"""Members that read the same encoder run it once, and the file holds their common arrays once."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix
from sortal.data.dataset import Dataset
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView, side_by_side
from sortal.features.view import View
from sortal.runners.threads import Runner

_OF_A_VIEW = re.compile(r"member\d+\.features\.(?:part\d+\.)?(.+)")


def matrices_of(views: Sequence[View], dataset: Dataset, runner: Runner, pooled: dict[object, Array]) -> list[Matrix]:
    """Each view's matrix. A model has at most one encoder, whose output for these rows is kept in `pooled`."""

    def matrix(view: View) -> Matrix:
        if isinstance(view, JoinedView):
            return side_by_side(list(map(matrix, view.parts)))
        if not isinstance(view, EmbeddingView):
            return view.transform(dataset, runner)
        if (columns := tuple(dataset.texts)) not in pooled:
            pooled[columns] = view.encoder.encode(dataset.documents(), runner)
        return view.of_pooled(pooled[columns])

    return list(map(matrix, views))


def without_copies(arrays: Arrays) -> tuple[Manifest, Arrays]:
    """For each array of features that repeats another, that one's name; and the other arrays."""
    earlier, copies = defaultdict[object, list[str]](list), dict[str, str]()
    for name, array in arrays.items():
        if found := _OF_A_VIEW.search(name):
            alike = earlier[found[1], array.shape, array.dtype]
            if same := next((one for one in alike if arrays[one] is array or np.array_equal(arrays[one], array)), None):
                copies[name] = same
            else:
                alike.append(name)
    return {"copies": copies} if copies else {}, {name: one for name, one in arrays.items() if name not in copies}


def with_copies(manifest: Manifest, arrays: Arrays) -> Arrays:
    return {**arrays, **{name: arrays[first] for name, first in manifest.get("copies", {}).items()}}
