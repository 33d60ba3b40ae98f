"""What a lower layer needs from a higher one. `dynmsg/__init__.py` plugs these in, so that no import points up.

They are there however a schema or a message came to be, also from a pickle, since that imports the package first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import click

pack_names: Callable[[], Sequence[str]]
pack_named: Callable[[str], Any]  # A `Pack`.
pack_view: Callable[[str], Any]  # The `View` that a pack has for a type's full name, or None.
pack_enum: Callable[[str], str | None]  # By a field's full name, that of the enum in `Pack.named_numbers`.
pack_commands: Callable[[str], click.Command]  # The group for a pack's command word.
import_pack_module: Callable[[str], object]  # Imports a public module such as `dynmsg.tf`, or waits for who does.
class_for_descriptor: Callable[[Any], Any]  # For Java's `Message.newBuilder(descriptor)`.
from_protobuf: Callable[[Any], Any]
is_stand_in: Callable[[Any, Any], bool]  # Whether one of two descriptors is a pack's that stands in for the other.
html_of: Callable[[object], str]  # What a notebook shows.
