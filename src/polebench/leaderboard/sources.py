"""Finding the `file.py:Name` of a user's method in the source files that its run folder keeps."""

import ast
import re
from pathlib import PurePosixPath

from polebench.errors import InputError
from polebench.methods.usercode.sources import Sources, imported_packages
from polebench.schema.suite import MethodSource

_IMPORTED_CLASS = re.compile(r"(?P<name>\w+) = (?P<module>\w+)\.(?P=name)\n")
"""Matches the first line that a run stores for a class passed as an object from a module."""


def method_source(label: str, kept: Sources) -> MethodSource:
    """Return a method's source files, with the file and class that define it. No code is run."""
    try:
        texts = {name: content.decode().replace("\r\n", "\n") for name, content in kept.items()}
    except UnicodeDecodeError:
        raise InputError(f"the source of {label} is not UTF-8; save it so, and run again") from None
    files = {name: text for name, text in texts.items() if name.endswith(".py")}
    if descriptions := [text for name, text in texts.items() if name not in files]:
        match = _IMPORTED_CLASS.match(descriptions[0])
        places = [(f"{match['module']}.py", match["name"])] if match else []
    else:
        places = [(file, name) for file in _main_files(kept) for name in _named(label, kept[file])]
    if len(places) != 1 or places[0][0] not in files:
        raise InputError(
            f"{label} cannot be run again from the files that the run keeps. Define its class at "
            "the top level of a file, with a name that no other class there shares or inherits, "
            "and run --methods file.py:Name in another --out"
        )
    [(file, name)] = places
    return MethodSource.parse({"file": file, "name": name, "files": files}, f"{label}'s source")


def _main_files(kept: Sources) -> list[str]:
    """Return the top-level files that no other file imports."""
    return [
        file
        for file in kept
        if "/" not in file
        and PurePosixPath(file).stem
        not in imported_packages({name: kept[name] for name in kept if name != file})
    ]


def _named(label: str, content: bytes) -> list[str]:
    """Return the classes in a file whose `name` attribute, or else class name, is `label`."""
    try:
        statements = ast.parse(content).body
    except (SyntaxError, ValueError):  # It was written for a later Python.
        return []
    declared: dict[str, object] = {}
    for node in (each for each in statements if isinstance(each, ast.ClassDef)):
        inherited = filter(None, (declared.get(ast.unparse(base)) for base in node.bases))
        declared[node.name] = _declared_name(node) or next(inherited, None)
    return [class_name for class_name, name in declared.items() if (name or class_name) == label]


def _declared_name(node: ast.ClassDef) -> object:
    for statement in node.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name("name")], value=ast.Constant(name))
                | ast.AnnAssign(target=ast.Name("name"), value=ast.Constant(name))
            ):
                return name
    return None
