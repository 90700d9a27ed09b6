"""Find the encoder that the user names: in a folder, on the Hugging Face hub, or by the texts' language."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.folder import TOKENIZER_FILE, WEIGHTS_FILE, read_checkpoint, read_settings
from sortal.errors import InputError, require_extra
from sortal.runners.progress import Progress

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED = {
    ENGLISH: ("ffb93f3bd4047442299a41ebb6fa998a38507c52", "135 MB"),
    MULTILINGUAL: ("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "480 MB"),
}
"""The revision of each, and the size of its download."""

_SETTINGS_FILES = [
    "config.json",
    "modules.json",
    "*_config.json",
    "config_sentence_transformers.json",
    "*Pooling/config.json",
]
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def require_encoders_extra() -> None:
    require_extra("encoders", "An encoder", "onnxruntime", "onnx", "tokenizers", "huggingface_hub")


def load_encoder(given: str, in_english: bool, progress: Progress) -> SentenceEncoder:
    """The encoder for `auto`, a folder, or a repository on the hub."""
    require_encoders_extra()
    progress.start("Loading the encoder")
    name = given if given != "auto" else ENGLISH if in_english else MULTILINGUAL
    folder = Path(name).expanduser()
    if given != "auto" and folder.is_dir():
        name = folder.resolve().name
    elif _REPOSITORY.fullmatch(name) and not folder.is_file():
        with _quiet_hub():
            folder = _fetched(name, progress)
    else:
        raise InputError(
            f"--encoder takes auto, a Hugging Face name such as {ENGLISH}, or a folder. There is no folder {given}."
        )
    encoder = SentenceEncoder(read_checkpoint(folder, name))
    encoder.tokens([""])  # A damaged tokenizer shows now, and not after the words are tuned.
    return encoder


def _fetched(name: str, progress: Progress) -> Path:
    """The repository's folder in the hub's own cache. A whole copy there is used without the network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    revision, size = PINNED.get(name, (None, "its weights"))
    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in (WEIGHTS_FILE, TOKENIZER_FILE)]
        if (
            isinstance(cached[0], str)
            and isinstance(cached[1], str)
            and (Path(cached[0]).parent / "modules.json").exists()
        ):
            return Path(cached[0]).parent
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_SETTINGS_FILES))
        read_settings(folder, name)
        if not all(isinstance(path, str) for path in cached):
            progress.notice(f"Downloading {name} ({size}) from Hugging Face. Later runs reuse it.")
            progress.start("Downloading")
        return Path(snapshot_download(name, revision=folder.name, allow_patterns=[WEIGHTS_FILE, TOKENIZER_FILE]))
    except InputError:
        raise
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        raise InputError(f"Cannot fetch the encoder {name}: {_cause(error)}") from None


@contextmanager
def _quiet_hub() -> Iterator[None]:
    """Keep the hub's own bars and its notes of retries off the terminal."""
    from huggingface_hub import logging, utils

    verbosity, had_bars = logging.get_verbosity(), not utils.are_progress_bars_disabled()
    logging.set_verbosity_error()
    if had_bars:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            utils.enable_progress_bars()


def _cause(error: BaseException) -> str:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if getattr(response, "status_code", None) in (401, 403, 404):
        return "it is not a folder here, and the hub has no such model or will not give it. Check the name."
    reason = str(error.__cause__ or error).partition("\n")[0].rstrip(".")[:200]
    return f"{reason}. Check the connection and run again, or give --encoder a folder that holds it."
