"""JSON for files that are kept in a repository, and reviewed there."""

from __future__ import annotations

import json
from typing import Any

from pydantic_core import to_jsonable_python


def json_text(value: Any) -> str:
    """Return a value as JSON with a line for each key, and each list on one line.

    >>> print(json_text({"fold": [0, 1, 0], "options": {}}), end="")
    {
     "fold": [0,1,0],
     "options": {}
    }
    """
    return _indented(to_jsonable_python(value), "\n") + "\n"


def _indented(value: Any, margin: str) -> str:
    if not (isinstance(value, dict) and value):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    inner = f"{margin} "
    members = (f"{inner}{_indented(k, '')}: {_indented(v, inner)}" for k, v in value.items())
    return "{" + ",".join(members) + margin + "}"
