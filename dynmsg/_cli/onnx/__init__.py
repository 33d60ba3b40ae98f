"""`dynmsg onnx`: the commands of ONNX's pack, which call the functions of `dynmsg.onnx`."""

import click

from dynmsg._cli.onnx import changing, inspecting

_COMMANDS = (
    *(inspecting.summary, inspecting.check, inspecting.diff, inspecting.weights),
    *(changing.rename, changing.set_shape, changing.extract, changing.bypass),
    *(changing.set_weights, changing.move_weights),
)


@click.group("onnx", commands=_COMMANDS, short_help="ONNX's models and their weights.")
def group() -> None:
    """Look at and change an ONNX model. Changes are written as `edit` writes them.

    \b
    Examples:
      dynmsg onnx summary model.onnx
      dynmsg onnx diff model.onnx retrained.onnx
      dynmsg onnx set-shape model.onnx image N,3,224,224 -o batched.onnx
    """
