"""Fetch a study's archive once, check it, and keep it unpacked."""

from pathlib import Path

import pooch

from sortal.errors import InputError
from sortal.runners.progress import Progress
from sortal.studies.catalogue import STUDIES

_SECONDS_TO_ANSWER = 20


def downloaded(study: str, progress: Progress) -> Path:
    """The folder that the study's zip archive was unpacked into: under `SORTAL_CACHE`, or the user's cache."""
    address, sha256 = STUDIES[study].address, STUDIES[study].sha256
    if not sha256:
        raise InputError(f"The {study} study needs its data.")
    progress.notice(f"Without --data, the corpus comes from {address}, and is kept for later runs.")
    name = address.rpartition("/")[2]
    cache = pooch.create(
        pooch.os_cache("sortal"), "", env="SORTAL_CACHE", registry={name: sha256}, urls={name: address}
    )
    pooch.get_logger().setLevel("WARNING")
    folder = Path(name).stem
    try:
        cache.fetch(name, pooch.Unzip(extract_dir=folder), pooch.HTTPDownloader(timeout=_SECONDS_TO_ANSWER))
    except ValueError:
        raise InputError("The download does not match its checksum, so it was thrown away.") from None
    except OSError as error:
        # The errors of the HTTP library are OSErrors too, but they name no file.
        reason = f"cannot write {error.filename}" if error.filename else "the server could not be reached, or refused"
        raise InputError(f"The download failed: {reason}.") from None
    return Path(cache.abspath, folder)
