"""Find the encoder that the user names: in a folder, on the Hugging Face hub, or by the texts' language."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.folder import TOKENIZER_FILE, WEIGHTS_FILE, read_checkpoint, read_settings, read_tokenizer
from sortal.encoders.language import can_read
from sortal.errors import InputError, listed, require_extra
from sortal.messages import option, worded
from sortal.runners.progress import Progress

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED = {
    ENGLISH: ("ffb93f3bd4047442299a41ebb6fa998a38507c52", "135 MB"),
    MULTILINGUAL: ("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "480 MB"),
}
"""The revision of each, and the size of its download."""

_NEEDED_FILES = ["config.json", WEIGHTS_FILE, TOKENIZER_FILE]
_MODULE_FILES = ["modules.json", "sentence_bert_config.json", "*Pooling/config.json"]
"""sentence-transformers writes all of these, and transformers none."""
_SETTINGS_FILES = ["config.json", *_MODULE_FILES, "tokenizer_config.json", "config_sentence_transformers.json"]
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def require_encoders_extra() -> None:
    require_extra("encoders", "An encoder", "onnxruntime", "onnx", "tokenizers", "huggingface_hub", "ml_dtypes")


def load_encoder(given: str, texts: Sequence[str], progress: Progress) -> SentenceEncoder:
    """The encoder for `auto`, a folder, or a repository on the hub. It says if it will miss the end of any text."""
    require_encoders_extra()
    progress.start("Loading the encoder")
    name = given if given != "auto" else _suited_to(texts)
    folder = Path(name).expanduser()
    if given != "auto" and folder.is_dir():
        name = folder.resolve().name
    elif _REPOSITORY.fullmatch(name) and not folder.is_file():
        folder = _fetched(name, progress)
    else:
        raise InputError(
            option("encoder")
            + f" takes auto, a Hugging Face name such as {ENGLISH}, or a folder. There is no folder {given}."
        )
    encoder = SentenceEncoder(read_checkpoint(folder, name))
    encoder.windows("")  # A damaged tokenizer shows now, and not after the words are tuned.
    encoder.mention_cut_texts(texts, progress)
    return encoder


def _suited_to(texts: Sequence[str]) -> str:
    """The English encoder's name if it can read the texts, and otherwise the multilingual one's."""
    with _hub(ENGLISH):
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(ENGLISH, TOKENIZER_FILE, revision=PINNED[ENGLISH][0]))
    return ENGLISH if can_read(read_tokenizer(path.parent, ENGLISH), texts) else MULTILINGUAL


def _fetched(name: str, progress: Progress) -> Path:
    """The repository's folder in the hub's own cache. A whole copy there is used without the network."""
    revision, size = PINNED.get(name, (None, "its weights"))
    with _hub(name):
        from huggingface_hub import model_info, snapshot_download

        cached = _cached(name, [])
        if cached is None or _missing(name):
            model_info(name, revision=revision)  # It fails offline, where a download passes off whatever is cached.
        elif (cached / "modules.json").exists():
            return cached
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_SETTINGS_FILES))
        read_settings(folder, name)
        if not (folder / WEIGHTS_FILE).exists():
            progress.notice(f"Downloading {name} ({size}) from Hugging Face. Later runs reuse it.")
            progress.start("Downloading")
        return Path(snapshot_download(name, revision=folder.name, allow_patterns=[WEIGHTS_FILE, TOKENIZER_FILE]))


def _cached(name: str, files: list[str]) -> Path | None:
    """The cached folder, unless there is none or the hub's client knows that it lacks one of the files."""
    from huggingface_hub import snapshot_download

    revision = PINNED[name][0] if name in PINNED else None
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=True))
    except (FileNotFoundError, ValueError):
        return None


def _missing(name: str) -> list[str]:
    """The files that a cached copy lacks. Without its settings it would still run, and give other vectors."""
    if (folder := _cached(name, [])) is None:
        return []
    files = dict.fromkeys(_NEEDED_FILES + _SETTINGS_FILES)
    absent = [file for file in files if not any(path.exists() for path in folder.glob(file))]
    has_modules = name in PINNED or not set(_MODULE_FILES) <= set(absent)
    needed = _NEEDED_FILES + _MODULE_FILES * has_modules
    return [file.replace("*", "1_") for file in absent if file in needed or _cached(name, [file]) is None]


@contextmanager
def _hub(name: str) -> Iterator[None]:
    """Use the hub's client with no telemetry, bars or notes of retries, and turn a failure into one message."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # For the client's downloader, which reads it itself.
    from huggingface_hub import constants, logging, utils

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The caller may have imported the client already.
    verbosity, had_bars = logging.get_verbosity(), not utils.are_progress_bars_disabled()
    logging.set_verbosity_error()
    if had_bars:
        utils.disable_progress_bars()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        lacks = f", whose cached copy lacks {listed(missing)}" if (missing := _missing(name)) else ""
        raise InputError(f"Cannot fetch the encoder {name}{lacks}: " + _cause(error), option="encoder") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            utils.enable_progress_bars()


def _cause(error: BaseException) -> str:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if getattr(response, "status_code", None) in (401, 403, 404):
        return "it is not a folder here, and the hub has no such model or will not give it. Check the name."
    reason = re.split(r"\n|\. ", str(error.__cause__ or error))[0].rstrip(".")[:300]
    return f"{reason}. " + worded("Check the connection and run again, or give {encoder} a folder that holds it.")
