"""The exposure classes that a mix must suit, and the strictest of their limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from concrete_bench.concrete.reference_data import OWN_FOLDER, plain_name
from concrete_bench.design.rules.standards import (
    STANDARDS_FILE,
    ExposureClass,
    Standards,
)
from concrete_bench.design.rules.strength import StrengthClass, read_strength
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Note, Remedy

HANDBOOKS = "The standard's figures come from handbooks, not its own text, and national rules bind."


@dataclass(frozen=True)
class Exposure:
    """The exposure classes of a design, all from one standard. The strictest limits hold."""

    standard: str
    classes: dict[str, ExposureClass]
    standards: Standards
    #: The largest aggregate in mm, if the user has said.
    aggregate_size: float | None = None

    @classmethod
    def named(
        cls,
        names: Sequence[str],
        strength: StrengthClass | float,
        standards: Standards,
        aggregate_size: float | None = None,
    ) -> Exposure:
        """Look up classes by name. Raise UserError if they and the strength mix standards."""
        known = {
            plain_name(name): (title, name)
            for title, standard in standards.standards.items()
            for name in standard.exposure
        }
        # "XC4 XD1" is two classes, and "very severe" is one.
        parts = [p for n in names for p in ([n] if plain_name(n) in known else n.split())]
        if unknown := [part for part in parts if plain_name(part) not in known]:
            raise unknown_name("exposure class", unknown[0], (name for _, name in known.values()))
        found = [known[plain_name(part)] for part in parts]
        named = [(strength.standard, strength.name)] if isinstance(strength, StrengthClass) else []
        if len(titles := dict(named + found)) > 1:
            whose = ", and ".join(f"{name} is of {title}" for title, name in titles.items())
            raise UserError(
                f"{whose}. Keep to one standard, or give the strength as a mean.",
                code="mixed_standards",
            )
        classes = {name: standards.standards[title].exposure[name] for title, name in found}
        return cls(next(iter(titles), ""), classes, standards, aggregate_size)

    def strictest(self, limit: str, sign: int = 1) -> tuple[float, str] | None:
        """Return a limit's greatest value (least, if ``sign`` is -1) and its source; or None."""
        given = [(getattr(c, limit), f"{n} ({c.source})") for n, c in self.classes.items()]
        return max((g for g in given if g[0] is not None), key=lambda g: sign * g[0], default=None)

    def least_cement(self) -> tuple[float, str] | None:
        """Return the minimum cement and its source, adjusted for the aggregate's size; or None."""
        if not (limit := self.strictest("min_cement")) or self.aggregate_size is None:
            return limit
        more = _at_size(self.standards.standards[self.standard].more_cement, self.aggregate_size)
        return limit[0] + more, limit[1] + (
            f", for {self.aggregate_size:g} mm aggregate" if more else ""
        )

    def least_air(self) -> tuple[float, str] | None:
        """Return the minimum air in % and its source; or None.

        If the aggregate's size is not given, that of the smallest listed size holds.
        """
        limits = []
        for name, own in self.classes.items():
            size = self.aggregate_size or min(own.more_air, default=0)
            source = f"{name} ({own.source})"
            if own.more_air:
                said = "" if self.aggregate_size else " (no size is given)"
                source += f", for {size:g} mm aggregate{said}"
            limits += [(own.min_air + _at_size(own.more_air, size), source)] if own.min_air else []
        return max(limits, key=lambda limit: limit[0], default=None)

    def air_remedies(self) -> list[Remedy]:
        """Return the remedy of giving the aggregate's size, if the least air depends on it."""
        if self.aggregate_size or not any(own.more_air for own in self.classes.values()):
            return []
        return [
            Remedy("A larger aggregate needs less air, so give yours", {"aggregate_size": None})
        ]

    def governing(self, asked: StrengthClass | float) -> tuple[StrengthClass | float, list[Note]]:
        """Return the strength class, raised to the exposure's minimum, and any note on that.

        A bare mean is returned unchanged, with a note that the minimum class is not checked.
        """
        is_in_psi = isinstance(asked, StrengthClass) and asked.is_in_psi
        least = []
        for name, limits in self.classes.items():
            text = (is_in_psi and limits.min_class_psi) or limits.min_class
            needed = read_strength(text, self.standards) if text else None
            if isinstance(needed, StrengthClass) and needed.standard == self.standard:
                least.append((needed, name))
            elif text:
                raise UserError(
                    f"{OWN_FOLDER / STANDARDS_FILE} is wrong at {name}: min_class should be a "
                    f"class of {self.standard}, and not '{text}'.",
                    code="invalid_file",
                )
        if not least:
            return asked, []
        needed, name = max(least, key=lambda pair: pair[0].rank)
        if not isinstance(asked, StrengthClass):
            note = f"{name} also needs at least {needed.name}, which a bare mean does not check."
            return asked, [Note(note, "class_not_checked")]
        if needed.rank > asked.rank:
            note = f"{name} needs at least {needed.name}, so that holds in place of {asked.name}."
            return needed, [Note(note, "class_raised")]
        return asked, []

    def notes(self) -> list[Note]:
        """Return the note on where the standard's figures come from, and what is not checked."""
        if not self.standard:
            return []
        unchecked = self.standards.standards[self.standard].unchecked if self.classes else ""
        return [Note(f"{HANDBOOKS} {unchecked}".strip(), "standard_source")]


def _at_size(figures: Mapping[float, float], size: float) -> float:
    """Return the figure for the largest listed size up to ``size``, or else for the smallest."""
    listed = [own for own in sorted(figures) if own <= size] or sorted(figures)[:1]
    return figures[listed[-1]] if listed else 0.0
