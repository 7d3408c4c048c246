"""Tells a misspelt contract from one whose function this run merely did not call."""

import gc
import sys

from . import native
from .names import names_of
from .values import Function, bases_of, members_of, name_of


def unmatched() -> "list[str]":
    names: list[str] = []
    while (name := native.given_name(len(names))) is not None:
        names.append(name)
    return [name for name in names if name]


def match_loaded_functions(names: "list[str]") -> None:
    parts = {part for name in names for part in name.split(".")}
    for each in gc.get_objects():
        if type(each) is Function:
            found, owner = [each], object
        elif issubclass(type(each), type) and name_of(each) in parts:
            found = [member for base in bases_of(each) for member in members_of(base).values()]
            owner = each
        else:
            continue
        for function in found:
            if type(function) is Function and native.may_be_named(function.__code__.co_name):
                module = function.__globals__.get("__name__")
                native.function(names_of(function.__code__, module, owner))


def is_in_a_module_not_imported(name: str) -> bool:
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    parts, path = name.split("."), None
    for count in range(1, len(parts)):
        module = ".".join(parts[:count])
        if module not in sys.modules:
            return finder.find_spec(module, path) is not None
        path = vars(sys.modules[module]).get("__path__", [])
    return False


def match() -> None:
    if names := unmatched():
        match_loaded_functions(names)
    for name in filter(is_in_a_module_not_imported, unmatched()):
        native.function(name)
