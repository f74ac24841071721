"""Read and write Hydra's overrides, and expand their sweeps, with a clear message for a mistake."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from concrete_bench.core.config.sources import GROUPS, PLUGIN_GROUPS, ROOT_CONFIG
from concrete_bench.core.local_plugins import find_or_import
from concrete_bench.core.registry import registry
from concrete_bench.errors import UserError, unknown_name

MAX_RUNS = 100_000
SEQUENCES = (list, tuple, range, np.ndarray)


def parse(arguments: Iterable[str]) -> dict[str, Override]:
    """Parse overrides, and return them by the key that each sets. The last of a key wins."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    parsed = {}
    for argument in arguments:
        try:
            (override,) = parser.parse_overrides([argument])
        except HydraException as error:
            if wrong := re.search(r"while evaluating '(.*?)': (.*)", str(error)):
                why = "write None for null" if "NoneType" in wrong[2] else wrong[2]
                raise UserError(f"'{wrong[1]}' is wrong: {why}.", code="invalid_override") from None
            raise UserError(
                f"'{argument}' is not a setting of the form key=value. Text with accents, "
                "brackets or commas needs inner quotes: \"output_dir='résultats (2)'\".",
                code="invalid_override",
            ) from None
        parsed[override.key_or_group] = override
    return parsed


def group_options(key: str) -> list[str]:
    """Return the choices of a config group, without our hidden nodes; none for any other key."""
    options = GlobalHydra.instance().config_loader().get_group_options(key)
    return [option for option in options if not option.startswith(ROOT_CONFIG)]


def choices(override: Override) -> list[str]:
    """Return one single-valued override for each value of a sweep."""
    key = override.key_or_group
    if override.is_delete():
        return [str(override.input_line)]
    if not override.is_sweep_override():
        values = [override.get_value_element_as_str()]
    elif not override.is_discrete_sweep():
        raise UserError(
            f"'{override.input_line}' is no list of values, and only a model's option is tuned.",
            code="not_a_list",
        )
    else:
        swept = islice(override.sweep_string_iterator(), MAX_RUNS + 1)
        values = [value for value in swept if not value.startswith(ROOT_CONFIG)]
    if not values:
        valid = ", ".join(group_options(key))
        hint = f" Choices: {valid}." if valid else ""
        raise UserError(f"'{override.input_line}' matches nothing.{hint}", code="no_match")
    if key in (*GROUPS, "hydra/launcher"):
        for value in values:
            (plain,) = parse([f"{key}={value}"]).values()  # Without Hydra's quotes and escapes.
            _check_option(key, str(plain.value()))
    return [f"{override.get_key_element()}={value}" for value in dict.fromkeys(values)]


def expand(overrides: dict[str, Override]) -> list[dict[str, str]]:
    """Return every combination of the swept values, as each job's overrides by key."""
    values = [choices(override) for override in overrides.values()]
    check_size(prod(map(len, values)))
    return [dict(zip(overrides, job, strict=True)) for job in product(*values)]


def check_size(runs: int) -> None:
    """Raise UserError if a sweep has too many runs."""
    if runs > MAX_RUNS:
        raise UserError(
            f"This sweep has more than the limit of {MAX_RUNS:,} runs.", code="too_many_runs"
        )


def _check_option(group: str, name: str) -> None:
    """Raise UserError unless a name is a usable choice of a config group."""
    if group in PLUGIN_GROUPS:
        # Any other option is a preset, whose plugin is checked once it is composed.
        if (group, name) in registry().entries or name not in group_options(group):
            find_or_import(PLUGIN_GROUPS[group], name)
    elif name.startswith(("submitit", "slurm")) and "submitit_slurm" not in group_options(group):
        raise UserError(
            "This launcher needs: pip install hydra-submitit-launcher", code="missing_library"
        )
    elif name not in group_options(group) and (group, name) != ("experiment", "null"):
        raise unknown_name(group, name, group_options(group))


def as_literal(key: str, value: Any) -> str:
    """Return a value in Hydra's override grammar, with text quoted and never interpolated."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float):
        return "null" if value is None else repr(value).lower()
    if isinstance(value, SEQUENCES):
        return f"[{','.join(as_literal(key, item) for item in value)}]"
    if not isinstance(value, str | os.PathLike):
        raise UserError(
            f"{key} cannot be a {type(value).__name__}: give a number, text or a list.",
            code="wrong_type",
        )
    return QuotedString(_uninterpolated(os.fspath(value)), Quote.single).with_quotes()


def as_config_text(config: Mapping[str, Any]) -> str:
    """Return a config as YAML in which Hydra interpolates none of the text."""
    return OmegaConf.to_yaml(_uninterpolated(config))


def _uninterpolated(value: Any) -> Any:
    """Escape each ``${`` in a text, or in the texts of a list or a mapping."""
    if isinstance(value, Mapping):
        return {key: _uninterpolated(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_uninterpolated, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
