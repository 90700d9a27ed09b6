"""Seeded tables and text sets, in which held-out rows may have relatives among the training rows.

Each maker gives the training rows and truly new ones, as dicts with a `label`.
"""

from functools import cache

import numpy as np

NEW_ROWS = 2000


class World:
    """Classes that follow from a few hidden numbers, which a row shows as columns or as words."""

    def __init__(self, seed: int, as_text: bool = False, classes: int | None = None) -> None:
        self.random = random = np.random.default_rng(seed)
        self.rows, self.width, self.as_text = (
            int(random.choice([300, 500, 800, 1200])),
            int(random.integers(4, 8)),
            as_text,
        )
        self.classes = classes or int(random.choice([2, 2, 3]))
        self.weights = self.rule(random.uniform(0.3, 1.5))

    def rule(self, strength: float) -> np.ndarray:
        return self.random.normal(0, strength / self.width**0.5 * 1.5, (self.width, self.classes))

    def draw(self, count: int) -> np.ndarray:
        return self.random.normal(size=(count, self.width))

    def labelled(self, hidden: np.ndarray, extra: np.ndarray | float = 0.0) -> list[dict]:
        scores = hidden @ self.weights + extra
        labels = (scores + self.random.gumbel(size=scores.shape)).argmax(axis=1)
        return [self.shown(row) | {"label": "abc"[label]} for row, label in zip(hidden, labels, strict=True)]

    def shown(self, hidden: np.ndarray) -> dict:
        if not self.as_text:
            return {f"x{at}": round(float(value), 3) for at, value in enumerate(hidden)}
        words = [word(100 * at + 50 * (value > 0) + self.random.integers(4)) for at, value in enumerate(hidden)]
        return {"text": " ".join(self.random.permutation([*words, *map(word, self.random.integers(1000, 1400, 10))]))}

    def effects(self, count: int, strength: float) -> np.ndarray:
        return self.random.normal(0, strength, (count, self.classes))

    def shuffled(self, rows: list[dict]) -> list[dict]:
        return [rows[at] for at in self.random.permutation(len(rows))]

    def split(self, rows: list[dict]) -> tuple[list[dict], list[dict]]:
        return rows[: self.rows], rows[self.rows :]


@cache
def word(number: int) -> str:
    return "".join(np.random.default_rng(number).choice(list("bcdfghklmnprstvaeiou"), 6))


def with_column(rows: list[dict], name: str, cells) -> list[dict]:
    return [{name: cell, **row} for cell, row in zip(np.asarray(cells).tolist(), rows, strict=True)]


def plain(world):
    return world.split(world.labelled(world.draw(world.rows + NEW_ROWS)))


def categories(world):
    """A category of many values that matters, and whole numbers that repeat."""
    count, values = world.rows + NEW_ROWS, int(world.rows / world.random.choice([12, 20, 40]))
    towns, ages = world.random.integers(values, size=count), world.random.integers(18, 70, count)
    rows = world.labelled(
        world.draw(count), world.effects(values, 1.2)[towns] + (ages[:, None] - 44) / 15 * world.effects(1, 1)
    )
    return world.split(with_column(with_column(rows, "town", [word(one) for one in towns]), "age", ages))


def steady(world):
    """Dates and a rising reference, along which nothing changes."""
    rows = world.labelled(world.draw(count := world.rows + NEW_ROWS))
    rows = with_column(rows, "opened", (np.datetime64("2021-01-01") + np.arange(count) // 3).astype(str))
    return world.split(with_column(rows, "reference", 5000 + np.cumsum(world.random.integers(1, 6, count))))


def sorted_by_a_measurement(world):
    hidden = world.draw(world.rows + NEW_ROWS)
    rows = with_column(world.labelled(hidden), "income", np.round(50_000 + 12_000 * hidden[:, 0]).astype(int))
    old, new = world.split([{name: cell for name, cell in row.items() if name != "x0"} for row in rows])
    return sorted(old, key=lambda row: row["income"]), new


def few_categories(world):
    """Rows that repeat by chance."""
    hidden = (
        np.sign(world.draw(world.rows + NEW_ROWS))
        * world.random.integers(1, 3, (world.rows + NEW_ROWS, world.width))
        / 1.5
    )
    rows = world.labelled(hidden)
    return world.split(
        [{name: cell if name == "label" else f"level {cell}" for name, cell in row.items()} for row in rows]
    )


def entities(world):
    """Several rows of each person, who has traits or a way with words, and whom a column names."""
    random, each = world.random, int(world.random.integers(3, 13))
    owners = np.repeat(
        np.arange(2 * (world.rows + NEW_ROWS)), random.integers(each - 1, each + 2, 2 * (world.rows + NEW_ROWS))
    )
    owners = owners[: world.rows + NEW_ROWS]
    owners[world.rows :] = owners[world.rows] + 1 + np.arange(NEW_ROWS)  # Each new row is of a new person.
    hidden, traits = world.draw(len(owners)), world.draw(owners[-1] + 1)[owners]
    steady_share = random.choice([0.0, 0.5]) if world.as_text else random.choice([0.3, 0.6])
    hidden = np.where(np.arange(world.width) < steady_share * world.width, traits, hidden)
    rows = world.labelled(hidden, world.effects(owners[-1] + 1, random.uniform(2, 6))[owners])
    for row, owner in zip(rows, owners, strict=True) if world.as_text else ():
        row["text"] += f" {word(5000 + 2 * owner)} {word(5001 + 2 * owner)}"
    name = random.choice(["member", "case", "patient", "unit"])
    old, new = world.split(with_column(rows, str(name), [f"K{one:04}" for one in owners]))
    return world.shuffled(old) if random.random() < 0.5 else old, new


def drifting(world):
    """Each period has its own rule, which a timestamp or a date lets a model look up."""
    count, random = world.rows + NEW_ROWS, world.random
    periods, hidden = np.arange(count) // (world.rows // int(random.integers(8, 20))), world.draw(count)
    rules = np.stack([world.rule(random.uniform(0.5, 1.5)) for _ in range(periods[-1] + 1)])[periods]
    rows = world.labelled(hidden, np.einsum("rw,rwc->rc", hidden, rules) + world.effects(periods[-1] + 1, 2)[periods])
    seconds = 1_650_000_000 + np.cumsum(random.integers(600, 9000, count))
    if world.as_text:  # Each period has its own news.
        for row, period in zip(rows, periods, strict=True):
            row["text"] += f" {word(5000 + 3 * period + random.integers(3))}"
    cells = seconds.astype("datetime64[s]").astype(str) if world.as_text else seconds
    old, new = world.split(with_column(rows, "created", cells))
    return world.shuffled(old) if random.random() < 0.3 else old, new


def sorted_by_class(world):
    old, new = plain(world)
    numbers = 7000 + np.cumsum(world.random.integers(1, 8, world.rows + NEW_ROWS))
    return world.split(with_column([*sorted(old, key=lambda row: row["label"]), *new], "entry", numbers))


def _with_a_rare_class(world, make):
    rare_by = np.array([world.random.uniform(1.5, 2.5), 0])
    old, new = world.split(world.labelled(make(world.rows + NEW_ROWS), rare_by))
    return old, new, [row for row in old if row["label"] == "b"]


def copied(world):
    old, new, rare = _with_a_rare_class(world, lambda count: np.clip(np.round(world.draw(count) * 1.2), -2, 2))
    copies = [rare[at] for at in world.random.integers(len(rare), size=max(len(old) - 2 * len(rare), 0))]
    old, new = (
        [{name: f"{cell}" if name == "label" else f"v{cell}" for name, cell in row.items()} for row in rows]
        for rows in (old + copies, new)
    )
    return world.shuffled(old), new


def interpolated(world):
    old, new, rare = _with_a_rare_class(world, world.draw)
    cells = np.array([[cell for name, cell in row.items() if name != "label"] for row in rare])
    neighbours = np.argsort(np.square(cells[:, None] - cells).sum(axis=2), axis=1)[:, 1:6]
    for at in world.random.integers(len(rare), size=max(len(old) - 2 * len(rare), 0)):
        made = cells[at] + world.random.random() * (cells[world.random.choice(neighbours[at])] - cells[at])
        old.append(world.shown(made) | {"label": "b"})
    return world.shuffled(old), new


def filled_in_later(world):
    old, new = plain(world)
    for row in old:
        row["survey"] = str(world.random.choice(["good", "bad"])) if row["label"] == "a" else ""
    return old, [row | {"survey": ""} for row in new]


# Each is a maker, whether its rows are texts, and its number of classes if that is fixed.
WITHOUT_STRUCTURE = [
    (plain, True),
    (categories, False),
    (steady, False),
    (sorted_by_a_measurement, False),
    (few_categories, False),
    (steady, True),
]
WITH_STRUCTURE = [
    *[(entities, False)] * 3,
    (entities, True),
    *[(drifting, False)] * 2,
    (drifting, True),
    (sorted_by_class, False),
    (sorted_by_class, True),
    (copied, False, 2),
    (interpolated, False, 2),
    (filled_in_later, False, 2),
]
KINDS = WITHOUT_STRUCTURE + WITH_STRUCTURE


def made(seed: int) -> tuple[str, bool, list[dict], list[dict]]:
    """The set's kind, whether it has structure, its training rows and its new rows."""
    maker, *form = kind = KINDS[seed % len(KINDS)]
    return f"{maker.__name__}{', text' * form[0]}", kind in WITH_STRUCTURE, *maker(World(seed, *form))
