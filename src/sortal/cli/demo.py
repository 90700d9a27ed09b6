"""sortal demo"""

import os
import shlex
from pathlib import Path

import click

from sortal.cli.options import overwrite_option
from sortal.errors import InputError

_QUESTIONS = (
    "Cancel the task and wait for the event loop to stop",
    "Decode the attachment of a MIME message",
    "Fail unless the mock was called once",
)


@click.command("demo", short_help="Train, evaluate and predict on text that comes with Python.")
@click.option("-o", "--output", default="sortal-demo", show_default=True, metavar="FOLDER")
@overwrite_option
@click.pass_context
def command(context: click.Context, output: str, overwrite: bool) -> None:
    """Learn which package of the standard library a docstring comes from, showing each command."""
    from sortal.output.files import Output
    from sortal.output.kinds import MODEL
    from sortal.wording.display import printable
    from sortal.workflows.customers import CUSTOMERS, write_customers
    from sortal.workflows.docstrings import DOCSTRINGS, PACKAGES, write_demo_files

    folder = Path(os.curdir, output)
    train, test, model = (folder / f"docstrings{end}" for end in ("-train.csv", "-test.csv", ".sortal"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}. Choose another with -o.") from None
    table = folder / "customers.csv"
    kinds = {train: DOCSTRINGS, test: DOCSTRINGS, model: MODEL, table: CUSTOMERS}
    files = {path: Output(path, kind, overwrite=overwrite) for path, kind in kinds.items()}
    for file in files.values():
        file.check()
    sizes = write_demo_files(files[train], files[test])
    click.echo(f"Which of Python's packages is a docstring from?\n({', '.join(PACKAGES)})\n")
    click.echo(printable(f"Wrote {sizes[0]:,} docstrings to {train}, and {sizes[1]:,} to {test}."))

    strings = [word for question in _QUESTIONS for word in ("--string", question)]
    group = context.find_root().command
    assert isinstance(group, click.Group)
    for name, *arguments in (
        ["train", str(train), "-o", str(model), *["--overwrite"] * overwrite],
        ["evaluate", str(model), str(test)],
        ["predict", str(model), *strings, "--keep", "text"],
    ):
        click.secho(f"\n$ sortal {name} {printable(shlex.join(arguments))}", bold=not os.environ.get("NO_COLOR"))
        step = group.get_command(context, name)
        assert step is not None
        with step.make_context(name, arguments, parent=context) as step_context:
            step.invoke(step_context)
    click.echo(f"\nFor a table to try, {printable(table)} has {write_customers(files[table]):,} made-up customers.")
    click.echo("Now try your own file, with a column of texts and a column of labels: sortal train FILE")
