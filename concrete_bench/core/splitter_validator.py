"""Wrap a scikit-learn splitter as a Validator plugin."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, make_dataclass
from inspect import Parameter
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.core.class_paths import arguments_of, hashable, import_class, is_plain, path_of
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.core.interfaces import Validator
from concrete_bench.errors import UserError

MOST_SPLITS = 2_000
_STRATA = 4


@dataclass(frozen=True)
class SplitterValidator(Validator):
    """The base of the plugins that ``validator_at`` makes.

    A subclass's further options are its splitter's arguments, with ``seed`` for ``random_state``.
    """

    splitter: ClassVar[type]
    #: What a splitter that takes groups is given as such.
    group_by: Literal["mix", "study"] = "mix"

    def groups(self, data: Data) -> NDArray[Any]:
        if self.group_by == "mix":
            return data.mix
        if data.study is None:
            raise UserError("validator.group_by=study needs each row's study.", code="no_studies")
        return data.study

    def split(self, data: Data) -> list[Split]:
        from sklearn.utils.metadata_routing import get_routing_for_object

        options = {k: v for k, v in asdict(self).items() if k not in ("seed", "group_by")}
        arguments = arguments_of(self.splitter)
        for name in (
            k for k, v in options.items() if v is None and arguments[k] is Parameter.empty
        ):
            raise UserError(f"{self.name} needs validator.{name}.", code="needs_arguments")
        if "random_state" in arguments and options.get("shuffle", True):
            options["random_state"] = self.seed
        splitter, y = self.splitter(**options), data.y.to_numpy()
        if "Stratified" in self.splitter.__name__:
            # Those need classes, and get the quartiles of the target.
            y = pd.qcut(y, _STRATA, labels=False, duplicates="drop")
        is_routed = hasattr(splitter, "get_metadata_routing")
        takes_groups = not is_routed or get_routing_for_object(splitter).consumes(
            "split", ["groups"]
        )
        if self.group_by != "mix" and not takes_groups:
            raise UserError(f"{self.name} takes no groups, so drop group_by.", code="invalid_value")
        rows = data.X, y, self.groups(data) if takes_groups else None
        if (count := splitter.get_n_splits(*rows)) > MOST_SPLITS:
            raise UserError(
                f"{self.name} makes {count:,} splits, and the limit is {MOST_SPLITS:,}.",
                code="too_many_splits",
            )
        return [Split(np.sort(train), np.sort(test)) for train, test in splitter.split(*rows)]


def is_splitter(cls: type) -> bool:
    """Return whether a class splits rows as scikit-learn's splitters do."""
    return hasattr(cls, "split") and hasattr(cls, "get_n_splits")


def validator_at(path: str) -> type[SplitterValidator]:
    """Return a Validator class for the splitter at an import path."""
    splitter = import_class(path, "splitter", is_splitter)
    options = [
        (name, Any, field(default=None if default is Parameter.empty else hashable(default)))
        for name, default in arguments_of(splitter).items()
        if name != "random_state" and (default is Parameter.empty or is_plain(default))
    ]
    members = {"name": path, "splitter": splitter}
    cls = make_dataclass(path, options, bases=(SplitterValidator,), namespace=members, frozen=True)
    cls.__module__ = __name__
    return cls


def describe_splitter(splitter: Any) -> tuple[str, dict[str, Any]]:
    """Return the path and the options that make a splitter again, or raise UserError."""
    # The repeated splitters keep their arguments in ``cvargs``.
    stored = vars(splitter) | getattr(splitter, "cvargs", {})
    found = {
        name: stored.get(name, default) for name, default in arguments_of(type(splitter)).items()
    }
    options = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in found.items()}
    if (seed := options.pop("random_state", None)) is not None:
        options["seed"] = seed
    if not (path := path_of(type(splitter))) or not all(map(is_plain, options.values())):
        raise UserError(
            f"This {type(splitter).__name__} cannot be made again from a path and plain arguments. "
            "Give it numbers alone, or write a Validator plugin.",
            code="wrong_type",
        )
    return path, options
