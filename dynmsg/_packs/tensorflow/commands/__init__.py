"""`dynmsg tf`. This folder is a part of the command line, so it alone in the pack may import `_cli`."""

import click

from dynmsg._packs.tensorflow.commands import changing, inspecting

_COMMANDS = (
    inspecting.signatures,
    changing.clear_devices,
    changing.rename_node,
    changing.rename_signature,
    changing.strip_default_attrs,
)


@click.group("tf", commands=_COMMANDS, short_help="Recipes for TensorFlow's graphs and SavedModels.")
def group() -> None:
    """Recipes for a GraphDef, a MetaGraphDef or a SavedModel. Those that change it write as `edit` does.

    \b
    Examples:
      dynmsg tf signatures model/
      dynmsg tf clear-devices model/ -o cpu_model/
    """
