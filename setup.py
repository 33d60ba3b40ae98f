"""What pyproject.toml cannot say: the list of packages, and the steps that compile modules and generate stubs."""

import sys
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

sys.path.insert(0, str(Path(__file__).parent))
from tools import compiling


def pack_stubs() -> dict[str, str]:
    import dynmsg
    from dynmsg._schema.stubs.stub_modules import stub_files

    files = {}
    for pack in dynmsg.packs().values():
        if pack.module:
            files |= stub_files(pack.schema, pack.module, pack.package, exports=pack.functions)
    return files


class BuildWithStubs(build_py):
    stubs: tuple[str, ...] = ()

    def run(self) -> None:
        super().run()
        for name, text in pack_stubs().items():
            path = Path(self.build_lib, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            self.stubs += (str(path),)

    def get_outputs(self, include_bytecode: bool = True) -> list[str]:
        """A strict editable install copies these."""
        return [*super().get_outputs(include_bytecode), *self.stubs]


# pre-commit can pass an option to pip, but cannot set DYNMSG_PLAIN. See .pre-commit-hooks.yaml.
is_plain = "--plain" in sys.argv

setup(
    script_args=[argument for argument in sys.argv[1:] if argument != "--plain"],
    packages=[*find_packages(include=["dynmsg", "dynmsg.*"]), "dynmsg.descriptors"],
    ext_modules=[] if is_plain else compiling.extensions(),
    cmdclass={"build_py": BuildWithStubs, "build_ext": compiling.CompileHotModules},
)
