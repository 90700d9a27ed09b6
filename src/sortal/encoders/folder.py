"""Read an encoder from a folder in the layout of sentence-transformers. Nothing in it is run as code."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from sortal.arrays import Array, Manifest
from sortal.encoders.checkpoint import POOLINGS, Checkpoint, EncoderSettings
from sortal.errors import InputError, listed
from sortal.messages import worded

WEIGHTS_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
TOKENS_READ = 4096
"""Of one text, in as many windows as that takes."""
_BERT = {
    "qkv": "attention.self.query attention.self.key attention.self.value",
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "shrink": "output.dense",
    "norm2": "output.LayerNorm",
}
_MPNET = _BERT | {
    "qkv": "attention.attn.q attention.attn.k attention.attn.v",
    "mix": "attention.attn.o",
    "norm1": "attention.LayerNorm",
}
_DISTILBERT = {
    "qkv": "attention.q_lin attention.k_lin attention.v_lin",
    "mix": "attention.out_lin",
    "norm1": "sa_layer_norm",
    "expand": "ffn.lin1",
    "shrink": "ffn.lin2",
    "norm2": "output_layer_norm",
}
_FAMILIES = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT) | {
    "distilbert": _DISTILBERT,
    "mpnet": _MPNET,
}
"""For each `model_type`, the publisher's names for the parts of a layer."""
_OLD_POOLINGS = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
# E5's prefix is in none of its settings. So it is known by its name, by its model card's title, or by its weights.
_E5_PREFIX = "query: "
_E5 = re.compile(r"(^|[-_/ ])e5[-_]", re.IGNORECASE)
_E5_SIGNS = {
    "c3135421fde2f8d2",  # e5-small-v2
    "e2a319e03c2c3b21",  # e5-base-v2
    "e6adec03f227fd95",  # e5-large-v2
}
"""A hash of the signs in one matrix. Training alters them, and a change of precision does not."""


def read_settings(folder: Path, name: str) -> EncoderSettings:
    """The encoder's settings. They show whether it can be run, before its weights are fetched."""
    with _reading(folder, name):
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") not in _FAMILIES:
            raise _unsupported(name, f"its architecture is {config.get('model_type')!r}")
        positions = config.get("position_embedding_type", "absolute")
        if config.get("hidden_act", config.get("activation")) != "gelu" or positions != "absolute":
            raise _unsupported(name, "its activation or its positions are not BERT's")
        own, wrapper = (
            _optional(folder / file) for file in ("sentence_bert_config.json", "config_sentence_transformers.json")
        )
        prompts = {key.lower(): prompt for key, prompt in (wrapper.get("prompts") or {}).items()}
        prefix = prompts.get(str(wrapper.get("default_prompt_name")).lower()) or prompts.get("classification")
        most = config["max_position_embeddings"] - _first_position(config)
        length = own.get("max_seq_length") or _optional(folder / "tokenizer_config.json").get("model_max_length", most)
        return EncoderSettings(
            name=name,
            layers=config.get("num_hidden_layers") or config["n_layers"],
            heads=config.get("num_attention_heads") or config["n_heads"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            pooling=_pooling(folder, name),
            prefix=prefix or (_E5_PREFIX if any(map(_E5.search, _names(folder, name, config))) else ""),
            length=int(min(length, most)),
            lower_case=bool(own.get("do_lower_case")),
            windows=math.ceil(TOKENS_READ / min(length, most)),
        )


def read_checkpoint(folder: Path, name: str) -> Checkpoint:
    import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.

    settings = read_settings(folder, name)
    if not (folder / WEIGHTS_FILE).is_file() or not (folder / TOKENIZER_FILE).is_file():
        raise InputError(
            f"The encoder {name} lacks {WEIGHTS_FILE} or {TOKENIZER_FILE}. Sortal opens no pickled weights. "
            "Load it in sentence-transformers and save it to a folder, which writes both."
        )
    with _reading(folder, name):
        config = json.loads((folder / "config.json").read_bytes())
        weights = _renamed(safetensors.numpy.load_file(folder / WEIGHTS_FILE), config, settings)
        if hashlib.sha256(np.signbit(weights["0.mix.weight"]).tobytes()).hexdigest()[:16] in _E5_SIGNS:
            settings = replace(settings, prefix=settings.prefix or _E5_PREFIX)
        checkpoint = Checkpoint(settings, (folder / TOKENIZER_FILE).read_text(encoding="utf-8"), weights)
        checkpoint.check()
        return checkpoint


def read_tokenizer(folder: Path, name: str) -> Any:
    from tokenizers import Tokenizer

    with _reading(folder, name):
        tokenizer = Tokenizer.from_buffer((folder / TOKENIZER_FILE).read_bytes())
    tokenizer.no_padding()
    return tokenizer


def _names(folder: Path, name: str, config: Manifest) -> list[str]:
    """What the encoder is called: here, where it was loaded from, and in its model card's title."""
    card = (folder / "README.md").read_text("utf-8", "replace") if (folder / "README.md").is_file() else ""
    return [name, Path(config.get("_name_or_path") or "").name, *re.findall(r"(?m)^#+ (.*)", card)[:1]]


def _renamed(published: Mapping[str, Array], config: Manifest, settings: EncoderSettings) -> dict[str, Array]:
    """The weights by a `Checkpoint`'s names."""
    found = {}
    for key, array in published.items():
        key = re.sub(r"^((bert|roberta|distilbert|mpnet)\.)?((encoder|transformer)\.)?", "", key)
        found[key.replace(".gamma", ".weight").replace(".beta", ".bias")] = array
    positions = found["embeddings.position_embeddings.weight"][_first_position(config) :][: settings.length]
    if "embeddings.token_type_embeddings.weight" in found:  # Every token is of the first type.
        positions = np.add(positions, found["embeddings.token_type_embeddings.weight"][0], dtype=np.float32)
    weights = {"words": found["embeddings.word_embeddings.weight"], "positions": positions}
    if config["model_type"] == "mpnet":
        weights["relative"] = found["relative_attention_bias.weight"]
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = found[f"embeddings.LayerNorm.{kind}"]
        for layer, (ours, theirs) in product(range(settings.layers), _FAMILIES[config["model_type"]].items()):
            parts = [found[f"layer.{layer}.{part}.{kind}"] for part in theirs.split()]
            weights[f"{layer}.{ours}.{kind}"] = np.concatenate(parts).T
    with np.errstate(over="ignore"):  # `check` refuses what does not fit.
        return {name: np.ascontiguousarray(array, np.float16) for name, array in weights.items()}


def _first_position(config: Manifest) -> int:
    """The row of the position table for a text's first token. RoBERTa and its kin count on from the padding's."""
    return 0 if config["model_type"] in ("bert", "distilbert") else int(config.get("pad_token_id", 1)) + 1


def _pooling(folder: Path, name: str) -> str:
    modes = ["mean"]
    for module in _optional(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in ("Transformer", "Pooling", "Normalize"):
            raise _unsupported(name, f"it has a {kind} module")
        if kind == "Pooling":
            config = json.loads((folder / Path(module["path"]).name / "config.json").read_bytes())
            old = [
                key.removeprefix("pooling_mode_")
                for key, on in config.items()
                if key.startswith("pooling_mode_") and on
            ]
            modes = [_OLD_POOLINGS.get(mode, mode) for mode in old or np.atleast_1d(config["pooling_mode"]).tolist()]
            modes += [] if config.get("include_prompt", True) else ["without the prompt"]
    if len(modes) != 1 or modes[0] not in POOLINGS:
        raise _unsupported(name, f"its pooling is {' and '.join(modes)}")
    return modes[0]


def _optional(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _unsupported(name: str, why: str) -> InputError:
    return InputError(
        f"Sortal cannot run the encoder {name}: {why}. It runs {listed(_FAMILIES)} models with mean, CLS or max "
        "pooling. " + worded("Try {encoder:auto}.")
    )


@contextmanager
def _reading(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        why = str(error).rstrip(".")
        if isinstance(error, KeyError | FileNotFoundError):
            why = f"it lacks {error if isinstance(error, KeyError) else Path(error.filename).name}"
        # Only the hub's cache is safe to delete. A user's folder may be their only copy.
        is_cached = folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--")
        remedy = f"Delete {folder.parent.parent}, and run again" if is_cached else "Save or copy it there again"
        raise InputError(f"The encoder {name} is damaged: {why}. {remedy}.") from None
