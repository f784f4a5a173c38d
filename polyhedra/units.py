"""Units of length."""

from polyhedra.solid import PolyhedronError

UNITS = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "inch": 25.4, "foot": 304.8}  # in millimetres

_SPELLINGS = {
    "um": ("μm", "micron", "micrometer", "micrometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "inch": ("in", "inches", '"'),
    "foot": ("ft", "feet", "'"),
}


def unit_name(text: str) -> str:
    """The key of UNITS for any usual spelling of a unit, such as "Millimetres" or "in".

    >>> polyhedra.unit_name("Millimetres")
    'mm'
    """
    word = text.strip().casefold().removesuffix(".")
    for name, spellings in _SPELLINGS.items():
        if word == name or word in spellings or word.removesuffix("s") in spellings:
            return name
    raise PolyhedronError(f"{text!r}: unknown unit; use one of {', '.join(UNITS)}")
