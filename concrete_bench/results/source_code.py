"""What a module's source says, apart from its comments, docstrings and layout."""

from __future__ import annotations

import ast
import hashlib
from dataclasses import dataclass
from functools import lru_cache

_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Source:
    digest: str
    #: Each import's module, with a dot for each relative level, and the names taken from it.
    imports: tuple[tuple[str, tuple[str, ...]], ...]
    names: frozenset[str]
    attributes: frozenset[str]


@lru_cache(maxsize=1024)
def read_source(code: bytes, unrelated: frozenset[str] = frozenset()) -> Source:
    """Leave out the ``unrelated`` definitions, and lists of them, unless the rest uses them."""
    tree = ast.parse(code)
    tree.body = _related_statements(tree.body, unrelated) if unrelated else tree.body
    imports: list[tuple[str, tuple[str, ...]]] = []
    names, attributes = set[str](), set[str]()
    pending: list[ast.AST] = [tree]
    while pending:
        match node := pending.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                node.body = []
            case ast.Import():
                imports += [(alias.name, ()) for alias in node.names]
            case ast.ImportFrom():
                taken = tuple(alias.name for alias in node.names)
                imports.append(("." * node.level + (node.module or ""), taken))
            case ast.Name():
                names.add(node.id)
            case ast.Attribute():
                attributes.add(node.attr)
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        pending += ast.iter_child_nodes(node)
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return Source(digest, tuple(imports), frozenset(names), frozenset(attributes))


def _related_statements(body: list[ast.stmt], unrelated: frozenset[str]) -> list[ast.stmt]:
    spare: dict[str, ast.stmt] = {}
    for statement in body:
        match statement:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name) if name in unrelated:
                spare[name] = statement
            case ast.Assign([ast.Name(id=name)], ast.Tuple(elts=items) | ast.List(elts=items)):
                if all(isinstance(item, ast.Name) for item in items):
                    spare[name] = statement
    unread = [statement for statement in body if statement not in spare.values()]
    while unread:
        used = {node.id for node in ast.walk(unread.pop()) if isinstance(node, ast.Name)}
        unread += [spare.pop(name) for name in used & spare.keys()]
    return [statement for statement in body if statement not in spare.values()]
