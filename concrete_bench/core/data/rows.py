"""The rows of a data set, with what is known about them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.arrays import Ints
from concrete_bench.concrete.batch import Batching
from concrete_bench.concrete.description import MixDescription
from concrete_bench.concrete.ingredient import Ingredient
from concrete_bench.concrete.materials import read_materials
from concrete_bench.concrete.names import batching_of
from concrete_bench.concrete.properties import COMPRESSIVE, OTHER, PROPERTIES, Property
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.relation_search import find_relations
from concrete_bench.concrete.relations import Kind, Relations
from concrete_bench.concrete.words import without_unit
from concrete_bench.core.data.metadata import Days, InFile, as_days
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import CAUTION, Note

Origin = Literal["measured", "simulated"]

# The default of a field that ``__post_init__`` fills in, and so is never None afterwards.
_COMPUTED = cast(Any, None)
_ROW_FIELDS = ("mix", "study", "lines", "held_out", "date")
_PLAIN_FIELDS = (
    *("name", "units", "origin", "citation", "licence", "conditions", "card_columns"),
    *("kinds", "specimen", "tested_age", "measures"),
)


@dataclass(frozen=True, eq=False)
class Data:
    """The inputs and the target of a data set, with what is known about them.

    Only ``X`` and ``y`` are required. Rows are paired by position, and no unit is converted.

    Parameters
    ----------
    X : DataFrame
        The inputs: numbers, or text for categories. Missing values stay missing.
    y : Series or array-like
        The measured target, with no gaps. A Series gives the target its name.
    mix : array-like, optional
        Which mix each row is a specimen of. By default, the mixes are found from ``X``, study by
        study. They are stored as numbers from 0.
    study : array-like, optional
        Which study each row comes from.
    units : mapping of str to str, optional
        The unit of each input and of the target, by name.
    origin : {"measured", "simulated"}, default "measured"
        Where the results come from. Simulated rows are marked wherever they are shown.
    citation : str, optional
        The publication to cite.
    licence : str, optional
        The terms on which the rows may be used.
    name : str, optional
        The data set's name.
    conditions : tuple of str, optional
        The inputs that describe the test and not the mix. ``age`` is always one.
    lines : array-like of int, optional
        Each row's line in its file, for messages. By default, they count from 1.
    held_out : ndarray of bool, optional
        Marks the rows that no model may be fitted on, not even the final one.
    notes : tuple of Note, optional
        What the file's reader dropped or changed.
    card_columns : tuple of mapping, optional
        How the file's columns were read, so that new mixes can be read alike.
    kinds : mapping of str to str, optional
        What each input is, where its name and unit do not tell; see ``description``.
    relations : Relations, optional
        The exact relations between the inputs. By default, they are found from ``X``.
    specimen : str, optional
        The shape and size in mm of every specimen, such as ``cube 150``.
    tested_age : float, optional
        The age of every specimen in days, if ``age`` is not an input.
    in_file : InFile, optional
        The mixes' names, and the target's unit, as the file has them.
    date : array-like, optional
        The day on which each row's batch was cast; NaT for a gap.
    materials : mapping of str to str or Ingredient, optional
        The material or class of each ingredient whose name does not tell; see ``batching``.
    measures : str, optional
        The property that the target is, such as ``slump``, if its name does not tell.
    borrowed : Data, optional
        Other laboratories' rows in these columns, which ``pool=`` adds to every fit. They are never
        scored, hashed or saved with these.

    Raises
    ------
    UserError
        If the columns differ in length or order, the target has a gap, or a value is unusable.

    Examples
    --------
    >>> X = pd.DataFrame({"cement": [300, 300, 400], "water": 180, "age": [7, 28, 28]})
    >>> data = Data(X, pd.Series([21, 32, 47], name="compressive"))
    >>> data.mix.tolist(), data.label(data.target)
    ([0, 0, 1], 'compressive (MPa)')
    """

    X: pd.DataFrame
    y: pd.Series
    mix: Ints = _COMPUTED
    study: NDArray[Any] | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    origin: Origin = "measured"
    citation: str = ""
    licence: str = ""
    name: str = ""
    conditions: tuple[str, ...] = (columns.AGE,)
    lines: Ints = _COMPUTED
    held_out: NDArray[np.bool_] = _COMPUTED
    notes: tuple[Note, ...] = ()
    card_columns: tuple[Mapping[str, Any], ...] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    relations: Relations | None = None
    specimen: str = ""
    tested_age: float | None = None
    in_file: InFile = field(default_factory=InFile)
    date: Days | None = None
    materials: Mapping[str, str | Ingredient] = field(default_factory=dict)
    measures: str = ""
    borrowed: Data | None = None

    def __post_init__(self) -> None:
        for name in ("y", "mix", "study", "date"):
            _check_order(self.X, getattr(self, name), name)
        if self.date is not None:
            object.__setattr__(self, "date", as_days(self.date))
        X, y = _tidy_inputs(self.X), _tidy_target(self.y)
        for name in ("y", *_ROW_FIELDS):
            if getattr(self, name) is not None and len(getattr(self, name)) != len(X):
                raise UserError(
                    f"The data set's {name} and X differ in length.", code="unequal_lengths"
                )
        if self.origin not in ("measured", "simulated"):
            raise UserError(
                f"A data set's origin is measured or simulated, not '{self.origin}'.",
                code="invalid_value",
            )
        if self.measures and self.measures not in PROPERTIES:
            raise unknown_name("property", self.measures, PROPERTIES)
        if y.name in X:
            raise UserError(f"The target '{y.name}' is also an input.", code="target_is_input")
        named = (self.conditions,) if isinstance(self.conditions, str) else tuple(self.conditions)
        conditions = named if columns.AGE in named else (columns.AGE, *named)
        tidy = {"X": X, "y": y, "conditions": conditions}
        tidy["study"] = None if self.study is None else np.asarray(self.study, dtype=str)
        if self.mix is None:
            if absent := [name for name in conditions if name not in (columns.AGE, *X)]:
                raise unknown_name("input for the condition", absent[0], X)
            from concrete_bench.concrete.mixes import find_mixes

            tidy["mix"] = find_mixes(X, conditions, tidy["study"])
        else:
            tidy["mix"] = pd.factorize(np.asarray(self.mix), use_na_sentinel=False)[0]
        tidy["lines"] = np.arange(1, len(X) + 1) if self.lines is None else np.asarray(self.lines)
        tidy["held_out"] = np.zeros(len(X), bool) if self.held_out is None else self.held_out
        if self.mix is not None and not self.in_file.mix_names:
            tidy["in_file"] = _with_given_names(self.in_file, tidy["lines"], np.asarray(self.mix))
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def target(self) -> str:
        """The target's name."""
        return str(self.y.name)

    @property
    def unit(self) -> str:
        """The target's unit."""
        return self.units.get(self.target, columns.STRENGTH_UNIT)

    @property
    def target_property(self) -> Property:
        """What the target measures, with its plausible range and its directions."""
        if known := PROPERTIES.get(self.measures or self.target):
            return known
        # `import` calls every compressive strength `compressive`, so a card's target is not one.
        is_strength = self.unit == columns.STRENGTH_UNIT and not self.card_columns
        return COMPRESSIVE if is_strength else OTHER

    @property
    def simulated(self) -> bool:
        """Whether the results were generated, and not measured."""
        return self.origin == "simulated"

    @property
    def mix_count(self) -> int:
        """The number of different mixes."""
        return int(self.mix.max()) + 1

    @property
    def numeric(self) -> pd.DataFrame:
        """The inputs that are numbers."""
        return self.X.select_dtypes("number")

    @property
    def specimens(self) -> list[str]:
        """Each kind of specimen that is known to have been tested, such as ``cube 150``."""
        if columns.SPECIMEN in self.X and columns.SPECIMEN not in self.numeric:
            return sorted(self.X[columns.SPECIMEN].dropna().unique())
        return [self.specimen] if self.specimen else []

    @property
    def noted_cautions(self) -> list[Note]:
        """The ``notes`` that must be shown wherever the data set's scores are."""
        return [note for note in self.notes if note.code == CAUTION]

    @property
    def batching(self) -> Batching:
        """The ``Batching`` that converts the inputs to masses in kg/m³.

        For example, ``data.batching.complete(data.X).water_binder`` is each row's w/b. It is worked
        out again if the laboratory's table of materials has changed.
        """
        table, (used, found) = read_materials(), self.__dict__.get("_batching", (None, None))
        if used is not table:
            kinds = {**self.kinds, **dict.fromkeys(self.conditions, "condition")}
            spellings = {name: self.spellings(name) for name in self.X}
            found = batching_of(self.X, self.units, self.materials, kinds, spellings)
            self.__dict__["_batching"] = table, found
        return found

    def has_any(self, ingredient: str) -> bool:
        """Return whether any mix holds some of an ingredient.

        Parameters
        ----------
        ingredient : str
            The name of an ingredient of the batch, or of a numeric input.

        Returns
        -------
        bool
            Whether its amount is above 0 in any row.
        """
        masses = self.batching.complete(self.X).masses
        return bool(
            np.any((masses[ingredient] if ingredient in masses else self.X[ingredient]) > 0)
        )

    def header(self, column: str) -> str:
        """Return an input's header in its file.

        Parameters
        ----------
        column : str
            An input's name.

        Returns
        -------
        str
            The header, or the name itself if the rows came from no file.
        """
        return self._card_inputs.get(column, {}).get("header", column)

    def spellings(self, column: str) -> list[str]:
        """Return the names by which a user may refer to an input.

        Parameters
        ----------
        column : str
            An input's name.

        Returns
        -------
        list of str
            Its name and its header, with and without the unit, in a normalised spelling.
        """
        texts = [column, self.header(column)]
        texts += [without_unit(text) for text in texts]
        return list(dict.fromkeys(map(plain_name, texts)))

    @cached_property
    def _card_inputs(self) -> dict[str, Mapping[str, Any]]:
        """The card's entry for each column that is no target, by name."""
        inputs = (column for column in self.card_columns if column["role"] != "target")
        return {column["name"] or column["header"]: column for column in inputs}

    @cached_property
    def description(self) -> MixDescription:
        """What each input is, and how to build a consistent mix from changed amounts."""
        kinds = {name: self._kind(name) for name in self.X}
        relations = self.relations or find_relations(self.X, kinds, self.units, self.batching)
        relations = relations.among(list(self.X))
        derived: dict[str, Kind] = {relation.name: "derived" for relation in relations.derived}
        return MixDescription(kinds | derived, relations, self.batching)

    def _kind(self, name: str) -> Kind:
        """Return an input's kind as declared, or else as its batching and unit suggest."""
        if name in self.conditions:
            return "condition"
        if name in self.kinds:
            return self.kinds[name]
        if name in self.batching and name in self.numeric:
            ingredient = self.batching[name]
            is_ratio = ingredient.stated or ingredient in self.batching.water_ratios
            return "derived" if is_ratio else "ingredient"
        is_amount = self.units.get(name, "") in (columns.MASS_UNIT, "%", "")
        return "ingredient" if is_amount and self.X[name].dtype == np.float64 else "property"

    def label(self, column: str) -> str:
        """Return a column's own name with its unit.

        Parameters
        ----------
        column : str
            An input's name, or the target's.

        Returns
        -------
        str
            Such as ``age (days)``.
        """
        unit = self.unit_of(column)
        return f"{column} ({unit})" if unit and not column.endswith(f"({unit})") else column

    def display_name(self, column: str) -> str:
        """Return a column's name for readers.

        Parameters
        ----------
        column : str
            An input's name, or the target's.

        Returns
        -------
        str
            The card's display name, or else the name in plain words, such as ``Fly ash``.
        """
        is_words = re.fullmatch(r"[a-z]{4,}(_[a-z]{2,})*", column)
        plain = column.replace("_", " ").capitalize() if is_words else column
        usual = columns.DISPLAY_NAMES.get(column, plain)
        return self.in_file.display_names.get(column) or usual

    def display_label(self, column: str) -> str:
        """Return a column's display name with its unit, as on an axis.

        Parameters
        ----------
        column : str
            An input's name, or the target's.

        Returns
        -------
        str
            Such as ``Age (days)``.
        """
        name, unit = self.display_name(column), self.unit_of(column)
        return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f" {unit}")) else name

    def unit_of(self, column: str) -> str:
        """Return a column's unit.

        Parameters
        ----------
        column : str
            An input's name, or the target's.

        Returns
        -------
        str
            The unit; empty for an input that has none.
        """
        return self.unit if column == self.target else self.units.get(column, "")

    def take(self, rows: NDArray[Any]) -> Data:
        """Return some of the rows.

        Parameters
        ----------
        rows : ndarray of int or bool
            Positions from 0, or a mask.

        Returns
        -------
        Data
            Those rows, with their mixes numbered afresh. The inputs keep their materials.
        """
        known = (name for name in _ROW_FIELDS if getattr(self, name) is not None)
        taken = {name: getattr(self, name)[rows] for name in known}
        return replace(
            self, X=self.X.iloc[rows], y=self.y.iloc[rows], materials=self._ingredients, **taken
        )

    def without(self, inputs: Collection[str]) -> Data:
        """Return the same rows without some inputs.

        Parameters
        ----------
        inputs : collection of str
            The names of the inputs to leave out.

        Returns
        -------
        Data
            The other inputs, which keep the materials and bases that they had in the whole table.
        """
        return replace(self, X=self.X.drop(columns=list(inputs)), materials=self._ingredients)

    @property
    def _ingredients(self) -> dict[str, Ingredient]:
        """The ``Ingredient`` of each input, by name.

        A subset of the rows inherits these, so that it reads its inputs as the whole table does.
        """
        return {i.name: i for i in self.batching.ingredients if i.name in self.X}

    @cached_property
    def digest(self) -> str:
        """A hash of everything that can change a result; not of names, notes or line numbers."""
        # Format 4 stored no studies beside the rows of another table, and their hash must hold.
        unhashed = ["lines", "study"] if self.held_out.any() else ["lines"]
        frame = self._frame().drop(columns=unhashed, errors="ignore")
        digest = hashlib.sha256(pd.util.hash_pandas_object(frame, index=False).to_numpy())
        meaning = [list(self.X), self.target, self.origin, dict(self.units), self.conditions]
        digest.update(json.dumps(meaning, sort_keys=True).encode())
        return digest.hexdigest()[:16]

    @cached_property
    def description_digest(self) -> str:
        """A hash of what describes the rows: relations, specimen, batching, studies and such."""
        relations = self.relations and self.relations.model_dump()
        facts = [dict(self.kinds), relations, self.specimen, self.tested_age, self.noted_cautions]
        facts += [self.batching.to_json(), self.target_property.name]
        facts += [] if self.study is None else [self.study.tolist()]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def file_digest(self) -> str:
        """A hash of the line numbers, notes and ``in_file``, which messages and answers quote."""
        facts = self.in_file.model_dump_json() + json.dumps(self.notes)
        return hashlib.sha256(f"{self.lines.tolist()}{facts}".encode()).hexdigest()[:16]

    def to_parquet(self) -> bytes:
        """Serialise the rows and all that is known about them.

        Returns
        -------
        bytes
            The content of a Parquet file that ``Data.open`` reads.
        """
        frame = self._frame()
        frame.attrs = {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "units": dict(self.units),
            "kinds": dict(self.kinds),
            # Found once here, and not again by each run.
            "relations": self.description.relations.model_dump(mode="json"),
            "materials": self.batching.to_json(),
            "target": self.target,
            "in_file": self.in_file.model_dump_json(),
            "notes": [note.to_dict() for note in self.notes],
        }
        return frame.to_parquet(index=False)

    @classmethod
    def open(cls, path: Path) -> Data:
        """Read a data set that ``to_parquet`` wrote.

        Parameters
        ----------
        path : Path
            The Parquet file, such as a run's ``data.parquet``.

        Returns
        -------
        Data
            The stored rows.
        """
        frame = pd.read_parquet(path)
        facts, frame.attrs = frame.attrs, {}
        inputs = {name: name.removeprefix("X.") for name in frame if name.startswith("X.")}
        return cls(
            X=frame[list(inputs)].rename(columns=inputs),
            y=frame["y"].rename(facts["target"]),
            # Format 4 and earlier call the code a topic.
            notes=tuple(Note.from_dict({"code": n.get("topic")} | n) for n in facts["notes"]),
            **{name: frame[name].to_numpy() for name in _ROW_FIELDS if name in frame},
            in_file=InFile.model_validate_json(facts.get("in_file", "{}")),
            materials={
                i.name: i for i in Batching.from_json(facts.get("materials", "[]")).ingredients
            },
            relations=facts.get("relations") and Relations.model_validate(facts["relations"]),
            **{name: facts[name] for name in _PLAIN_FIELDS if name in facts},
        )

    def _frame(self) -> pd.DataFrame:
        """Return every value that belongs to a row, in one table. Inputs start with ``X.``."""
        rows = {name: getattr(self, name) for name in _ROW_FIELDS}
        known = {name: values for name, values in rows.items() if values is not None}
        return self.X.add_prefix("X.").assign(y=self.y, **known)


def _with_given_names(in_file: InFile, lines: Ints, mix: NDArray[Any]) -> InFile:
    """Return ``in_file`` with any text labels in ``mix`` as the mixes' names."""
    labels = zip(lines.tolist(), mix.tolist(), strict=True) if mix.dtype.kind in "OU" else ()
    names = {line: label for line, label in labels if isinstance(label, str)}
    return in_file.model_copy(update={"mix_names": names})


def _check_order(X: Any, values: Any, name: str) -> None:
    """Raise UserError if ``values`` has the index of ``X`` in another order.

    Rows are paired by position, which sorting just one side would spoil.
    """
    if not (isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)):
        return
    own, other = X.index, values.index
    if len(own) == len(other) and not own.equals(other) and set(own) == set(other):
        raise UserError(
            f"X and {name} have the same index in another order. Pair them by label with "
            f"{name}.loc[X.index], or by position with {name}.to_numpy().",
            code="index_order",
        )


def _tidy_inputs(X: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs as floats and text, indexed from 0, or raise UserError."""
    X = pd.DataFrame(X).rename(columns=str).reset_index(drop=True).infer_objects()
    if X.empty:
        raise UserError("The data set has no rows or no inputs.", code="no_rows")
    if X.columns.has_duplicates:
        raise UserError(
            f"Two inputs are called '{X.columns[X.columns.duplicated()][0]}'.",
            code="duplicate_column",
        )
    tidy = {}
    for name, values in X.items():
        if pd.api.types.is_numeric_dtype(values):
            tidy[name] = values.to_numpy(dtype=np.float64, na_value=np.nan)
            if np.isinf(tidy[name]).any():
                raise UserError(f"The input '{name}' has an infinite value.", code="infinite_value")
        elif name in (*columns.INGREDIENTS, columns.AGE, columns.WATER_BINDER):
            raise UserError(
                f"The input '{name}' must hold numbers, but it holds text.", code="text_in_numbers"
            )
        else:
            tidy[name] = values.astype("str")
    return pd.DataFrame(tidy)


def _tidy_target(y: pd.Series) -> pd.Series:
    """Return the target as a named Series of finite floats, or raise UserError."""
    y = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if np.ndim(y) != 1:
        raise UserError(
            "The target must be one column of values, as in Data(X, table['strength']).",
            code="target_shape",
        )
    y = pd.to_numeric(pd.Series(y).reset_index(drop=True), errors="coerce").astype(np.float64)
    if not np.isfinite(y).all():
        raise UserError(
            "The target must be a number in every row. Leave out the rows without one.",
            code="missing_target",
        )
    return y.rename(str(y.name or "strength"))
