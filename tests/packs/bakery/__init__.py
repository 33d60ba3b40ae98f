"""A made-up pack with every part.

The tests put this folder into `_packs` in a copy of dynmsg, and move `commands.py` to `_cli/bake.py`.
"""

from dynmsg._documents.pack import ModelFolder, Pack
from dynmsg._packs import part

PACK = Pack(
    "bakery",
    package="bakery",
    descriptors=part("bakery.cakes.descriptor_set"),
    module="dynmsg.bakery",
    command="bake",
    conventions=part("bakery.cakes.conventions"),
    views={"Icing": part("bakery.cakes.Icing")},
    inspectors={"Cake": part("bakery.cakes.Taster")},
    model_folder=ModelFolder("menu", {"binary": "menu.pb"}, ["price.txt"], lambda cake: ["photo.jpg"]),
)
