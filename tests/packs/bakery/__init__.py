"""A made-up pack with every part. The tests put this folder into `_packs` in a copy of dynmsg."""

import sys
from pathlib import Path

from dynmsg._documents.inspector import Flaw, Inspector
from dynmsg._documents.pack import ModelFolder, Pack
from dynmsg._files.file_names import Conventions
from dynmsg._messages.views.view import View


class Taster(Inspector):
    def findings(self, message, file, is_thorough):
        return [Flaw("taste", "it is too sweet")] if message.icing.sugar > 5 else []

    def differences(self, old, new, tolerance):
        one, other = (Path(file).with_name("photo.jpg").read_bytes() for _, file in (old, new))
        return [[("~ the photo", "changed")]] * (one != other)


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


class Bakery(Pack):
    package = "bakery"
    module = "dynmsg.bakery"
    command = "bake"
    model_folder = ModelFolder("menu", {"binary": "menu.pb"}, ["price.txt"], lambda cake: ["photo.jpg"])

    def descriptor_set(self):
        print("loading the bakery", file=sys.stderr)
        return Path(__file__).with_name("schema.binpb").read_bytes()

    def conventions(self):
        files = [("*.cake", "binary", "bakery.Cake"), ("menu.pb", None, "bakery.Cake")]
        return Conventions(files, [], [], [], [])

    def view(self, full_name):
        return Icing() if full_name == "bakery.Icing" else None

    def inspector(self, full_name):
        return Taster() if full_name == "bakery.Cake" else None


PACK = Bakery()
