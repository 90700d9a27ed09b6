import click

command = click.Command("serve")
