"""The source that a user's class depends on. It is kept in the run folder, and keys the cache."""

import ast
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

Sources = dict[str, bytes]
"""File contents by relative path."""


def digest(sources: Mapping[str, bytes]) -> str:
    """SHA-256 of the sources, whatever their line ends."""
    total = hashlib.sha256()
    for name, content in sorted(sources.items()):
        total.update(name.encode() + hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()


def file_sources(file: Path, root: Path) -> Sources:
    """A file, and every module under `root` that it imports, however indirectly or late."""
    found: Sources = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(root).as_posix()) not in found:
            found[name] = path.read_bytes()
            waiting += [p for p in _imported(path, found[name], root) if p.is_file()]
    return found


def _imported(file: Path, content: bytes, root: Path) -> Iterator[Path]:
    """The files that the imports in `content` may mean."""
    try:
        nodes = list(ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError):
        return  # Importing it reports the place.
    for node in nodes:
        start, names = root, []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.relative_to(root).parts):
            start = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        for name in names:
            place = start
            for part in name.split("."):
                place /= part
                yield from (place.with_name(f"{part}.py"), place / "__init__.py")
