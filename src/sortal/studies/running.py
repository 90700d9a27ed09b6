"""From a study's name to its two files."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pooch

from sortal.errors import InputError, unknown_choice
from sortal.messages import with_flags
from sortal.output.access import Sources
from sortal.output.files import Output
from sortal.output.kinds import REPORT, STUDY
from sortal.output.writing import to_json
from sortal.reports.layout import Folded, Section, page
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner
from sortal.studies.catalogue import STUDIES
from sortal.studies.findings import Findings
from sortal.studies.lab import Lab
from sortal.wording.display import Table

_SECONDS_TO_ANSWER = 20


def run_study(
    name: str,
    data: str | None,
    output: str | None,
    runner: Runner,
    seed: int = 0,
    overwrite: bool = False,
    quote_rows: bool = False,
) -> Findings:
    if name not in STUDIES:
        raise unknown_choice("study", name, STUDIES)
    study = STUDIES[name]
    module = import_module(f"sortal.studies.{name.replace('-', '_')}")
    if not study.address and data is not None:
        raise InputError(f"The {name} study simulates its own data. Drop --data.")
    runner.progress.start("Reading")
    try:
        path = downloaded(name, runner.progress) if study.address and data is None else data
        inputs = () if path is None else module.read(Path(path))
    except (ValueError, OSError) as error:
        # After a semicolon, NumPy gives advice for programmers.
        cause = f"Cannot read {data}: {str(error).partition(';')[0].rstrip('.')}."
        problem = with_flags(error.message) if isinstance(error, InputError) else cause
        directions = f"Download it from {study.address} and unpack it. Then pass --data with {study.layout}."
        raise InputError(f"{problem} {directions}") from None
    folder = Path(output or f"sortal-study-{name}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o.") from None
    results = Output(folder / "results.json", STUDY, Sources.of(data), overwrite)
    report = Output(folder / "report.html", REPORT, Sources.of(data), overwrite)
    results.check()
    report.check()

    lab = Lab(runner, seed, quote_rows)
    findings: Findings = module.run(lab, *inputs)
    record = {"study": name, "seed": seed, "answer": findings.answer, **findings.record, "notices": lab.notices}
    results.write(f"{to_json(record)}\n".encode())
    facts = [("Data", study.credit or "Simulated"), ("Seed", str(seed))]
    notices = Folded("What the fits remarked on", [Table("", ("fit", "notice"), lab.notices)]) if lab.notices else None
    sections = [*findings.sections, Section("About this run", [Table("", (), facts), notices])]
    report.write(page(findings.title, f"{findings.terms} {findings.answer}".lstrip(), sections).encode())
    return replace(findings, record=record, files=(Path(report.path), Path(results.path)))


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
