"""Normalise text so that letter case, accents and punctuation no longer matter."""

import re
import unicodedata

#: Chinese has no spaces, so each character is a word of its own.
IDEOGRAPH = "\u4e00-\u9fff"

_TOKEN = re.compile(rf"\d+|[{IDEOGRAPH}]|[^\W\d_{IDEOGRAPH}]+")


def words_of(text: str) -> str:
    """Return the words of ``text`` in lower case, without accents, separated by spaces.

    >>> words_of("FlyAsh_2 (Çakıl)")
    'fly ash 2 cakil'
    """
    plain = re.sub(r"[\u0300-\u036f'’′]", "", unicodedata.normalize("NFKD", text))
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain).replace("#", " no ")
    return " ".join(re.findall(r"\d+|[^\W\d_]+", spaced.casefold().replace("ı", "i")))


def tokens_of(text: str) -> list[str]:
    """Split text into normalised words and numbers, with each ideograph as a word."""
    return _TOKEN.findall(words_of(re.sub(r"(?<=[A-Z]{2})(?=[A-Z][a-z]{3})", " ", text)))


def squeezed_unit(spelling: str) -> str:
    """Return a unit's spelling in lower case, without spaces or punctuation."""
    plain = unicodedata.normalize("NFKD", spelling.replace("º", "°")).casefold()
    return re.sub(r"[\s.,_^*/·⋅()\[\]\-−\u0300-\u036f]", "", plain)


def without_unit(text: str) -> str:
    """Return a name without the brackets or the % that it ends in.

    >>> without_unit("Air (%)"), without_unit("Ash, %")
    ('Air', 'Ash')
    """
    return re.sub(r"[\s,]*([(\[].*[)\]]|%)\s*$", "", text)
