"""`dynmsg tf`: the commands of TensorFlow's pack, which call the functions of `dynmsg.tf`."""

import click

from dynmsg._cli.tf import changing, datasets, inspecting, variables

_COMMANDS = (
    *(inspecting.summary, inspecting.signatures, inspecting.diff, inspecting.check),
    *(variables.variables, variables.rename_variable, variables.set_variable),
    *(variables.set_weights, variables.drop_variables),
    *(changing.set_shape, changing.extract, changing.bypass, changing.freeze),
    *(changing.rename_input, changing.rename_output),
    *(changing.clear_devices, changing.rename_node, changing.rename_signature, changing.strip_default_attrs),
    *(datasets.features, datasets.scalars),
)


@click.group("tf", commands=_COMMANDS, short_help="TensorFlow's models, checkpoints, Examples and events.")
def group() -> None:
    """Look at and change a SavedModel, a graph or a checkpoint. Changes are written as `edit` writes them.

    \b
    Examples:
      dynmsg tf summary model/
      dynmsg tf diff model/ retrained/
      dynmsg tf set-shape model/ image '?,224,224,3' -o batched/
    """
