import click

from dynmsg._cli.inputs import message_options
from dynmsg._cli.options import FILE


@click.group(short_help="Recipes for cakes.")
def group():
    pass


@group.command()
@click.argument("file", type=FILE)
@message_options
def taste(file, source):
    with source.open(file) as document:
        click.echo(f"{document.message.name} tastes good")
