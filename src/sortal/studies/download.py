"""Fetch a study's archive once, check it, and keep it unpacked."""

from pathlib import Path

from sortal.studies.sources import NoDataError

_SECONDS_TO_ANSWER = 20


def downloaded(address: str, sha256: str) -> Path:
    """The folder that the zip archive was unpacked into: under `SORTAL_CACHE`, or the user's cache."""
    import pooch

    name = address.rpartition("/")[2]
    cache = pooch.create(
        pooch.os_cache("sortal"), "", env="SORTAL_CACHE", registry={name: sha256}, urls={name: address}
    )
    pooch.get_logger().setLevel("WARNING")
    folder = Path(name).stem
    try:
        cache.fetch(name, pooch.Unzip(extract_dir=folder), pooch.HTTPDownloader(timeout=_SECONDS_TO_ANSWER))
    except ValueError:
        raise NoDataError("The download does not match its checksum, so it was thrown away.") from None
    except OSError as error:
        # The errors of the HTTP library are OSErrors too, but they name no file.
        reason = f"cannot write {error.filename}" if error.filename else "the server could not be reached, or refused"
        raise NoDataError(f"The download failed: {reason}.") from None
    return Path(cache.abspath, folder)
