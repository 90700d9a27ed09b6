"""Members that read the same encoder run it once, and the file holds it once."""

import re
from collections.abc import Sequence

from sortal.arrays import Array, Arrays, Manifest, Matrix
from sortal.data.dataset import Dataset
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView, side_by_side
from sortal.features.view import View
from sortal.runners.threads import Runner

_OF_THE_ENCODER = re.compile(r"member\d+\.features\.(?:part0\.)?encoder\.(.+)")


def matrices_of(views: Sequence[View], dataset: Dataset, runner: Runner) -> list[Matrix]:
    """Each view's matrix. A model has at most one encoder."""
    pooled: list[Array] = []

    def matrix(view: View) -> Matrix:
        if isinstance(view, JoinedView):
            return side_by_side(list(map(matrix, view.parts)))
        if not isinstance(view, EmbeddingView):
            return view.transform(dataset, runner)
        if not pooled:
            pooled.append(view.encoder.encode(dataset.documents(), runner))
        return view.of_pooled(pooled[0])

    return list(map(matrix, views))


def without_copies(arrays: Arrays) -> tuple[Manifest, Arrays]:
    """For each array that repeats one of the encoder's, that one's name; and the other arrays."""
    first, copies = dict[str, str](), dict[str, str]()
    for name in arrays:
        if (found := _OF_THE_ENCODER.fullmatch(name)) and first.setdefault(found[1], name) != name:
            copies[name] = first[found[1]]
    return {"copies": copies} if copies else {}, {name: one for name, one in arrays.items() if name not in copies}


def with_copies(manifest: Manifest, arrays: Arrays) -> Arrays:
    return {**arrays, **{name: arrays[first] for name, first in manifest.get("copies", {}).items()}}
