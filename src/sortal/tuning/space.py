"""The settings that a search may vary, and what the user has fixed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sortal.decisions.decider import RULES
from sortal.errors import InputError, unknown_choice
from sortal.features.embeddings import LAYER_COUNTS
from sortal.features.terms.rewriting import STOP_WORD_LISTS, checked_stemmer
from sortal.features.terms.text import parse_kinds
from sortal.methods.base import Method
from sortal.methods.settings import Grid, Setting, choice, or_word
from sortal.option_table import between
from sortal.tuning.task import SAMPLINGS

TEXT_SETTINGS = (
    Setting("features", lambda _, value: "+".join(parse_kinds(value))),
    Setting("stemmer", or_word(lambda _, value: checked_stemmer(value), none=None)),
    Setting("stop_words", or_word(choice(STOP_WORD_LISTS), none=None)),
    Setting("min_df", between(1, 1e9, int)),
    Setting("idf_power", between(0, 4)),
    Setting("char_weight", between(0.01, 100)),
    Setting("opening", between(0, 100)),
)
LAYERS = Setting("layers", lambda name, value: int(choice([*map(str, LAYER_COUNTS)])(name, value)))
VIEW_SETTINGS = (*(setting.name for setting in TEXT_SETTINGS), "layers", "text_lam")
"""Those that change the matrix. With `text_lam`, it holds the scores of a text model that has that penalty."""
RULE_SETTINGS = (
    Setting("threshold_rule", choice(RULES)),
    Setting("fbr", between(0, 1)),
)
SAMPLING = Setting("sampling", choice(SAMPLINGS))
SHARED_SETTINGS = {setting.name: setting for setting in (LAYERS, SAMPLING, *RULE_SETTINGS, *TEXT_SETTINGS)}
"""Those that belong to no method."""
DEFAULT_FBRS = (0.1, 0.2, 0.3, 0.4)


def accepts(method: Method, grid: Grid) -> bool:
    return all(_parses(setting, grid.get(setting.name, ())) for setting in method.settings)


def _parses(setting: Setting, values: Iterable[Any]) -> bool:
    try:
        for value in values:
            setting.parse(value)
    except InputError:
        return False
    return True


def parse_grid(given: Mapping[str, Any], methods: Sequence[Method], owner: str) -> Grid:
    """One value fixes a setting, and several make its grid."""
    own = [setting for method in methods for setting in method.settings]
    known = {setting.name: setting for setting in own} | SHARED_SETTINGS
    grid: Grid = {}
    for name, values in given.items():
        setting = known.get(str(name).replace("-", "_"))
        if setting is None:
            raise unknown_choice(f"{owner} setting", name, known)
        listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        # Two methods may give one name different values, as with `kernel`.
        setting = next((other for other in own if other.name == setting.name and _parses(other, listed)), setting)
        grid[setting.name] = tuple(dict.fromkeys(map(setting.parse, listed)))
        if not grid[setting.name]:
            raise InputError(f"The setting {name} has no value. Give it one or more.")
    if "fbr" in grid and "scut-fbr" not in grid.setdefault("threshold_rule", ("scut-fbr",)):
        raise InputError("fbr belongs to threshold_rule=scut-fbr. Choose that rule, or drop fbr.")
    return grid
