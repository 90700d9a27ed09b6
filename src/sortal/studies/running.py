"""From a study's name to its two files."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sortal.errors import InputError, unknown_choice
from sortal.output.access import Sources
from sortal.output.files import Output
from sortal.output.kinds import REPORT, STUDY
from sortal.output.writing import to_json
from sortal.reports import Folded, Section, page
from sortal.runners.threads import Runner
from sortal.studies.catalogue import STUDIES, Study
from sortal.studies.download import downloaded
from sortal.studies.findings import Findings
from sortal.studies.lab import Lab
from sortal.studies.sources import NoDataError
from sortal.wording.display import Table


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
    module = import_module(f"sortal.studies.{study.module}")
    if study.address is None and data is not None:
        raise InputError(f"The {name} study simulates its own data. Drop --data.")
    try:
        inputs = () if study.address is None else module.read(_data_path(name, study, data, runner))
    except NoDataError as error:
        raise InputError(f"{error} {_directions(study)}") from None
    results, report = _outputs(Path(output or f"sortal-study-{name}"), Sources.of(data), overwrite)

    lab = Lab(runner, seed, quote_rows)
    findings: Findings = module.run(lab, *inputs)
    record = {"study": name, "seed": seed, "answer": findings.answer, **findings.record, "notices": lab.notices}
    results.write(f"{to_json(record)}\n".encode())
    facts = [("Data", study.credit or "Simulated"), ("Seed", str(seed))]
    notices = Folded("What the fits remarked on", [Table("", ("fit", "notice"), lab.notices)]) if lab.notices else None
    sections = [*findings.sections, Section("About this run", [Table("", (), facts), notices])]
    report.write(page(findings.title, findings.lead, sections).encode())
    return replace(findings, record=record, files=(Path(report.path), Path(results.path)))


def _data_path(name: str, study: Study, data: str | None, runner: Runner) -> Path:
    runner.progress.start("Reading")
    if data is not None:
        return Path(data)
    if study.address is None or study.sha256 is None:
        raise NoDataError(f"The {name} study needs its data.")
    runner.progress.notice(f"Without --data, the corpus comes from {study.address}, and is kept for later runs.")
    return downloaded(study.address, study.sha256)


def _directions(study: Study) -> str:
    return f"Download it from {study.address} and unpack it. Then pass --data with {study.layout}."


def _outputs(folder: Path, sources: Sources, overwrite: bool) -> tuple[Output, Output]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o.") from None
    results = Output(folder / "results.json", STUDY, sources, overwrite)
    report = Output(folder / "report.html", REPORT, sources, overwrite)
    results.check()
    report.check()
    return results, report
