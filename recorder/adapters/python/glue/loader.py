"""Loads the other modules of the glue from the probe's own memory, each when it is first needed.

The glue is the part of the adapter that is easier said in Python. It runs inside the program, from
before `site` on, so it imports only built-in modules. It never calls the program's own code, and
never hashes the program's objects, which would change the hashes that later ones get.
"""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

natives: "dict[str, Any]"  # the probe sets it

Module = type(sys)
modules = {"native": Module("native")}
vars(modules["native"]).update(natives)  # noqa: F821


def load(name: str) -> "ModuleType":
    if name not in modules:
        module = modules[name] = Module(f"<halfdone {name}>")
        vars(module)["__builtins__"] = own_builtins
        source = modules["native"].glue_source(name)
        exec(compile(source, "<halfdone>", "exec"), vars(module))
    return modules[name]


def import_module(
    name: str, scope: "Any" = None, _: object = None, names: "Sequence[str]" = (), level: int = 0
) -> "ModuleType":
    if level == 0:
        return import_for_real(name, scope, None, names)
    if name:
        return load(name)
    package = Module("glue")
    vars(package).update({each: load(each) for each in names})
    return package


import_for_real = builtins.__import__
own_builtins = {**vars(builtins), "__import__": import_module}
