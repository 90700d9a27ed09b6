"""Binned kernel densities (Wand 1994).

Each value shares its mass between the two nearest points of a fine grid, and only the points with mass are kept, so a
far outlier costs two bins and no resolution. The density is summed at the grid points around a query, and read off the
line between them.
"""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Arrays, require, stored, stored_offsets
from sortal.compiling import helper, kernel

FARTHEST = 2.0**52  # In grid steps. Beyond it, a float has no fraction to share.
_REMEMBERED = 4096


class Shape(NamedTuple):
    """A kernel, sampled on the grid."""

    steps: int
    """Grid steps to a bandwidth."""
    taps: Array
    """The share of a bin's mass that lands 0, 1, 2... steps from it."""
    stretch: float
    """Its bandwidth that smooths as much as a Gaussian's of 1: the ratio of their (∫K² / variance²)^(1/5)."""

    @classmethod
    def of(cls, steps: int, heights: Array, stretch: float) -> "Shape":
        return cls(steps, heights / (2 * heights.sum() - heights[0]), stretch)


SHAPES = {
    "gaussian": Shape.of(16, np.exp(-0.5 * np.linspace(0, 6, 6 * 16 + 1) ** 2), 1.0),
    "epanechnikov": Shape.of(64, 1 - np.linspace(0, 1, 64 + 1) ** 2, 2.214),
    "box": Shape.of(256, np.append(np.ones(256), 0.5), 1.740),
}


class Bins(NamedTuple):
    """Density d has masses[offsets[d]:offsets[d + 1]], at origins[d] + steps[d]·places[...], in rising order."""

    origins: Array
    steps: Array
    offsets: Array
    places: Array
    masses: Array

    @classmethod
    def of(cls, values: Array, starts: Array, steps: Array) -> "Bins":
        """The binned densities. Density d is that of values[starts[d]:starts[d + 1]], which are sorted."""
        size = 2 * len(values)
        room = cls(np.zeros(len(steps)), steps, np.zeros_like(starts), np.empty(size, np.int64), np.empty(size))
        _fill(values, starts, room)
        used = room.offsets[-1]
        return room._replace(places=room.places[:used].copy(), masses=room.masses[:used].copy())

    def evaluate(self, density: int, shape: Shape, points: Array) -> Array:
        heights = np.empty(len(points))
        _evaluate(self, density, shape.taps, np.ascontiguousarray(points, np.float64), heights)
        return heights

    @classmethod
    def restore(cls, arrays: Arrays, count: int) -> "Bins":
        origins, steps = (stored(arrays, name, np.float64, count) for name in ("origins", "steps"))
        places = stored(arrays, "places", np.int64, None)
        masses = stored(arrays, "masses", np.float64, len(places))
        offsets = stored_offsets(arrays, "offsets", count, len(places))
        require((steps > 0).all() and (masses >= 0).all(), "a density is not positive")
        near = ((places >= -2 * FARTHEST) & (places <= 2 * FARTHEST)).all()
        require(near and np.isin(np.flatnonzero(np.diff(places) <= 0) + 1, offsets).all(), "bins are out of order")
        return cls(origins, steps, offsets, places, masses)


@helper
def _locate(bins: Bins, density: int, value: float) -> tuple[int, float]:
    """The grid point at or below a value, and how far the value is towards the next."""
    position = min(max((value - bins.origins[density]) / bins.steps[density], -FARTHEST), FARTHEST)
    below = np.floor(position)
    return int(below), position - below


@kernel
def _fill(values: Array, starts: Array, bins: Bins) -> None:
    size = 0
    for density in range(len(bins.steps)):
        own, first = values[starts[density] : starts[density + 1]], size
        if len(own):
            bins.origins[density] = own[len(own) // 2]
        for value in own:
            place, part = _locate(bins, density, value)
            for needed in (place, place + 1):
                if size == first or bins.places[size - 1] < needed:
                    bins.places[size], bins.masses[size] = needed, 0.0
                    size += 1
            bins.masses[size - 2] += (1 - part) / len(own)
            bins.masses[size - 1] += part / len(own)
        bins.offsets[density + 1] = size


@kernel
def _evaluate(bins: Bins, density: int, taps: Array, points: Array, heights: Array) -> None:
    places = bins.places[bins.offsets[density] : bins.offsets[density + 1]]
    masses = bins.masses[bins.offsets[density] : bins.offsets[density + 1]]
    # Many points fall between the same grid points, so the sums there are remembered.
    slots = _REMEMBERED if len(points) > _REMEMBERED // 16 else 16
    known, sums = np.full(slots, np.iinfo(np.int64).min), np.empty(slots)
    for row in range(len(points)):
        if np.isnan(points[row]):
            heights[row] = np.nan
            continue
        below, part = _locate(bins, density, points[row])
        height = 0.0
        for place, share in ((below, 1 - part), (below + 1, part)):
            slot = place & (slots - 1)
            if known[slot] != place:
                entry, end = 0, len(places)
                while entry < end:
                    middle = (entry + end) // 2
                    entry, end = (middle + 1, end) if places[middle] <= place - len(taps) else (entry, middle)
                total = 0.0
                while entry < len(places) and places[entry] < place + len(taps):
                    total += masses[entry] * taps[abs(places[entry] - place)]
                    entry += 1
                known[slot], sums[slot] = place, total
            height += share * sums[slot]
        heights[row] = height / bins.steps[density]
