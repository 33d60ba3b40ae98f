"""The parts that the pack's declaration names."""

import sys
from pathlib import Path

from dynmsg._documents.pack import Flaw, Inspector
from dynmsg._files.file_names import Conventions
from dynmsg._messages.views.view import View


def descriptor_set():
    print("loading the bakery", file=sys.stderr)
    return Path(__file__).with_name("schema.binpb").read_bytes()


def conventions():
    files = [("*.cake", "binary", "bakery.Cake"), ("menu.pb", None, "bakery.Cake")]
    return Conventions(files, [], [], [], [])


class Taster(Inspector):
    def findings(self, message, file, is_thorough):
        if message.icing.sugar > 5:
            yield Flaw("taste", "it is too sweet")

    def differences(self, old, new, tolerance):
        one, other = (Path(file).with_name("photo.jpg").read_bytes() for _, file in (old, new))
        if one != other:
            yield [("~ the photo", "changed")]


class Icing(View):
    """Icing is as many stars as it has sugar."""

    def takes(self, message_type, value):
        return isinstance(value, str)

    def message(self, message_type, value, path, depth):
        return message_type.message_class(sugar=len(value))

    def plain(self, message):
        return "*" * message.sugar

    def summary(self, message):
        return {"sweetness": self.plain(message)}
