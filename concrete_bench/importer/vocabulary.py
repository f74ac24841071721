"""Look a header's words up in ``conf/vocabulary.yaml``, and in a laboratory's additions to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from concrete_bench.columns import AGGREGATES, INGREDIENTS, WATER
from concrete_bench.concrete.materials import MATERIALS_FILE, Materials, read_materials
from concrete_bench.concrete.reference_data import own_file
from concrete_bench.concrete.units import Unit, known_unit
from concrete_bench.concrete.words import squeezed_unit, tokens_of
from concrete_bench.errors import UserError, first_problem, one_line, unknown_name

OWN_VOCABULARY = Path("conf", "vocabulary.yaml")

#: The meaning of an ambiguous name that is only part of a header, as in "FA fineness".
ABBREVIATION = "abbreviation"

_LONGEST_PHRASE = 12
# Misspellings are matched only from this length, as shorter words are too easily confused.
_SHORTEST_MISSPELLING, _MIN_SIMILARITY = 7, 0.87
_SYNONYMS = {
    "casting_date": ("date", "casting_date"),
    "testing_date": ("date", "testing_date"),
    "effective_water": ("effective", "water"),
    "liquid": ("ingredient", "liquid"),
    "moisture": ("property", "moisture"),
    "natural_coarse": ("natural", "coarse_aggregate"),
    "non_destructive": ("result", "non_destructive"),
    "porosity": ("measure", "porosity"),
    "natural_fine": ("natural", "fine_aggregate"),
    "replacement": ("ingredient", "replacement"),
    "sand_ratio": ("ratio", "sand_ratio"),
    **{name: ("result", name) for name in ("slump", "flow", "modulus", "chloride", "shrinkage")},
}
# The meaning of a material's name, by its class, unless it is one of the standard ingredients.
_MEANINGS_OF_CLASSES = {
    "cement": ("cement",),
    "addition": ("binder",),
    "fine_aggregate": ("aggregate",),
    "coarse_aggregate": ("aggregate",),
    "fibre": ("fibre",),
    "air": _SYNONYMS["porosity"],
}
# The keys of a laboratory's vocabulary that stand for materials.
_MATERIALS_OF_KEYS = {
    "binder": ("addition",),
    "recycled": ("recycled_coarse_aggregate", "recycled_fine_aggregate"),
}


class _Sense(NamedTuple):
    """What one phrase means, and the materials that it may name."""

    meanings: tuple[str, ...]
    materials: tuple[str, ...] = ()


class _VocabularyFile(BaseModel):
    """The contents of a vocabulary's YAML file."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["1"] = "1"
    meanings: dict[str, list[str]] = {}
    ambiguous: dict[str, list[str]] = {}
    units: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Terms:
    """The meanings and materials that the vocabulary finds in some text."""

    meanings: frozenset[str]
    #: The words that are not in the vocabulary, apart from numbers and single letters.
    unknown: tuple[str, ...]
    #: What an ambiguous abbreviation in the text may stand for.
    options: tuple[str, ...] = ()
    #: For each phrase that names a material, those that it may be.
    materials: tuple[tuple[str, ...], ...] = ()

    def has(self, *meanings: str) -> bool:
        """Return whether the text has any of the given meanings."""
        return not self.meanings.isdisjoint(meanings)

    def only(self, *meanings: str) -> bool:
        """Return whether the header says nothing beyond ``meanings``.

        An unknown word says more. Filler words such as "of", and "concrete", do not.
        """
        return not self.unknown and self.meanings <= {*meanings, "filler", "concrete"}


@dataclass
class Vocabulary:
    """The known phrases of headers, with their meanings, and the spellings of units."""

    materials: Materials
    #: By phrase, without its spaces.
    phrases: dict[str, _Sense] = field(default_factory=dict)
    wildcards: dict[str, _Sense] = field(default_factory=dict)
    ambiguous: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The usual symbol, by another spelling.
    units: dict[str, str] = field(default_factory=dict)
    _known: dict[str, Terms] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.materials.classes:
            for phrase in (name, *self.materials.materials[name].also_called):
                self._add_phrase(phrase, self._of_materials(self.materials.called(phrase)))

    def _of_materials(self, materials: Sequence[str]) -> _Sense:
        """Return the sense of a phrase that names some materials, the likeliest first."""
        first = materials[0]
        by_class = _MEANINGS_OF_CLASSES.get(self.materials.classes[first], ("ingredient",))
        return _Sense((first,) if first in INGREDIENTS else by_class, tuple(materials))

    def _sense(self, key: str) -> _Sense:
        """Return the sense of the phrases under one key of a vocabulary file."""
        meanings = _SYNONYMS.get(key, (key,))
        if key in _built_in().meanings:
            return _Sense(meanings, tuple(name for name in meanings if name in INGREDIENTS))
        return self._of_materials(_MATERIALS_OF_KEYS.get(key, [key]))

    def _add_phrase(self, phrase: str, sense: _Sense) -> None:
        key = "".join(tokens_of(phrase))
        self.ambiguous.pop(key, None)
        if "*" in phrase:
            start = "*" if phrase.startswith("*") else ""
            end = "*" if phrase.endswith("*") else ""
            self.wildcards[f"{start}{key}{end}"] = sense
        else:
            self.phrases[key] = sense

    def add(self, file: _VocabularyFile) -> None:
        """Add a file's phrases and units, which override those already known."""
        for meaning, phrases in file.meanings.items():
            for phrase in phrases:
                self._add_phrase(phrase, self._sense(meaning))
        for phrase, options in file.ambiguous.items():
            self.ambiguous["".join(tokens_of(phrase))] = tuple(options)
        for symbol, spellings in file.units.items():
            self.units |= dict.fromkeys(map(squeezed_unit, spellings), symbol)

    def terms(self, text: str) -> Terms:
        """Return the terms of some text, cutting it into the longest known phrases.

        >>> sorted(vocabulary().terms("Water absorption of RCA").meanings)
        ['aggregate', 'filler', 'measure']
        """
        if text not in self._known:
            self._known[text] = self._terms(tokens_of(text))
        return self._known[text]

    def _terms(self, tokens: list[str]) -> Terms:
        meanings, unknown, options = set[str](), [], tuple[str, ...]()
        materials = []
        is_alone = sum(not token.isdigit() for token in tokens) == 1
        # S may be sand, but S1 and S2 are specimens.
        is_bare = len(tokens) == 1
        while tokens:
            phrase, tokens = self._first_phrase(tokens)
            is_letter = len(phrase) == 1 and phrase.isascii()
            if phrase in self.ambiguous and (is_bare or not is_letter):
                meanings.add(ABBREVIATION)
                options = options or self.ambiguous[phrase]
            elif sense := self.phrases.get(phrase) or self._fuzzy_sense(phrase):
                meanings.update(sense.meanings)
                materials += [sense.materials] if sense.materials else []
            elif halves := self._halves(phrase):
                tokens = [*halves, *tokens]
            elif not phrase.isdigit() and (is_alone or not is_letter):
                unknown.append(phrase)
        is_wet = WATER in meanings or "mc" in unknown
        if is_wet and not meanings.isdisjoint(["aggregate", *AGGREGATES]):
            # As in "Free water in sand" and "Aggregate MC".
            meanings = (meanings - {WATER, "effective"}) | {*_SYNONYMS["moisture"]}
            materials = [names for names in materials if names != (WATER,)]
            unknown = [word for word in unknown if word != "mc"]
        return Terms(frozenset(meanings), tuple(unknown), options, tuple(materials))

    def _first_phrase(self, tokens: list[str]) -> tuple[str, list[str]]:
        """Return the longest known phrase at the start, or else one token, and the tokens left."""
        for length in range(min(len(tokens), _LONGEST_PHRASE), 1, -1):
            phrase = "".join(tokens[:length])
            if phrase in self.phrases or phrase in self.ambiguous:
                return phrase, tokens[length:]
        pair = "".join(tokens[:2])
        is_half_known = (
            len(tokens) > 1 and tokens[0] in self.phrases and tokens[1] not in self.phrases
        )
        if (
            is_half_known
            and len(tokens[1]) > 2
            and not self._fuzzy_sense(tokens[1])
            and self._misspelt(pair)
        ):
            return pair, tokens[2:]
        return tokens[0], tokens[1:]

    def _halves(self, word: str) -> list[str]:
        """Split words that were run together, as in "curingdays" or "cementfce"."""
        for cut in range(len(word) - 2, 2, -1):
            start, end = word[:cut], word[cut:]
            if start in self.phrases and end in self.phrases and len(word) > _SHORTEST_MISSPELLING:
                return [start, end]
        return []

    def _fuzzy_sense(self, word: str) -> _Sense | None:
        """Return the sense of a word that matches a wildcard, or misspells a known phrase."""
        if word.isdigit():
            return None
        for pattern, sense in self.wildcards.items():
            if fnmatchcase(word, pattern):
                return sense
        return self._misspelt(word)

    def _misspelt(self, word: str) -> _Sense | None:
        """Return the sense of the known phrase that a word misspells, if there is one."""
        if len(word) < _SHORTEST_MISSPELLING:
            return None
        rivals = [phrase for phrase in self.phrases if phrase.startswith(word[0])]
        close = get_close_matches(word, rivals, 1, _MIN_SIMILARITY)
        return self.phrases[close[0]] if close else None


def vocabulary() -> Vocabulary:
    """Return the built-in vocabulary, with the working folder's current additions."""
    return _combined(own_file(OWN_VOCABULARY.name), own_file(MATERIALS_FILE))


def find_unit(spelling: str) -> Unit | None:
    """Return the unit that a spelling means, in any language of the vocabulary; None if unknown.

    >>> find_unit("Kg/m^3").symbol, find_unit("N/mm²").symbol, find_unit("сут.").symbol
    ('kg/m³', 'MPa', 'days')
    """
    return known_unit(spelling) or known_unit(vocabulary().units.get(squeezed_unit(spelling), ""))


@lru_cache(maxsize=4)
def _combined(additions: bytes, _own_materials: bytes) -> Vocabulary:
    """Build the vocabulary. ``_own_materials`` is passed only as a part of the cache's key."""
    found, built_in = Vocabulary(read_materials()), _built_in()
    found.add(built_in)
    try:
        own = _parse(additions)
    except yaml.YAMLError as error:
        raise UserError(
            f"{OWN_VOCABULARY} cannot be read: {one_line(error)}", code="unreadable_file"
        ) from None
    except ValidationError as error:
        raise UserError(
            f"{OWN_VOCABULARY} is wrong {first_problem(error)}.", code="invalid_file"
        ) from None
    known = {*built_in.meanings, *found.materials.classes, *_MATERIALS_OF_KEYS}
    if odd := own.meanings.keys() - known:
        raise unknown_name(f"meaning, as {OWN_VOCABULARY} has it,", min(odd), known)
    found.add(own)
    return found


@lru_cache(maxsize=1)
def _built_in() -> _VocabularyFile:
    return _parse((files("concrete_bench.conf") / OWN_VOCABULARY.name).read_bytes())


def _parse(text: bytes) -> _VocabularyFile:
    # Every word stays text: other loaders would make False of "no".
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return _VocabularyFile.model_validate(yaml.load(text, loader) or {})
