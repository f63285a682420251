"""Conversion of any text to LaTeX that pdfLaTeX compiles without packages."""

import re
import string
import textwrap
import unicodedata

_GREEK_MACROS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_MATH_MACROS = {
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK_MACROS.split(), strict=True)),
    **{letter: unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{"Λ": "Lambda", "ϵ": "epsilon", "ϕ": "phi", "ℓ": "ell", "∞": "infty", "·": "cdot"},
    **{"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "→": "to"},
}
_REPLACEMENTS = {
    **{letter: rf"$\{macro}$" for letter, macro in _MATH_MACROS.items()},
    **dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True)),  # Greek with Latin glyphs
    **{character: "\\" + character for character in "_%&#${}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": "{`}",
    "−": "$-$",
    "°": r"$^\circ$",
}
#: Characters that LaTeX's default UTF-8 input and font encodings accept.
_NATIVE_CHARACTERS = frozenset(string.printable + "ßæÆøØłŁœŒı–—‘’“”§†")
_ACCENT_MACROS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SCRIPT_MACROS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
#: After punctuation, and inside camel case.
_BREAK_POINT = re.compile(r"(?<=[_/,=(-])(?=.)|(?<=[a-z])(?=[A-Z])")
_FRAGMENT_LENGTH = 4
_NARROW_CHARACTERS = " .,[]'ijl"


def escape_latex(text: object, max_word_width: float = float("inf")) -> str:
    """Return `text` as LaTeX. A word wider than `max_word_width` points gets break points."""
    words = []
    for word in unicodedata.normalize("NFC", str(text)).split():
        fragments = _split_word(word, max_word_width)
        words.append(r"\allowbreak{}".join("".join(map(_escape_character, f)) for f in fragments))
    escaped = re.sub("-(?=-)", "-{}", " ".join(words))  # prevents the dash ligatures
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)  # would be an argument of a preceding \\


def estimate_width(text: str) -> float:
    """Return an upper bound of the points that `text` occupies in 8 pt Computer Modern."""
    return sum(map(_estimate_character_width, text))


def _split_word(word: str, max_width: float) -> list[str]:
    if estimate_width(word) <= max_width:
        return [word]
    fragments = []
    for part in _BREAK_POINT.split(word):
        length = len(part) if estimate_width(part) <= max_width else _FRAGMENT_LENGTH
        fragments += textwrap.wrap(part, length, break_on_hyphens=False)
    return fragments


def _escape_character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character in _NATIVE_CHARACTERS:
        return character
    if unicodedata.category(character) in ("Cc", "Cf"):  # invisible control characters
        return ""
    base, *rest = list(unicodedata.normalize("NFKD", character))
    if script := _SCRIPT_MACROS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{script}{{{escape_latex(base + ''.join(rest))}}}"
    if (base in _REPLACEMENTS or base in _NATIVE_CHARACTERS) and set(rest) <= set(_ACCENT_MACROS):
        escaped = _escape_character(base)
        if base in _MATH_MACROS:  # text accents do not apply to math symbols
            return escaped
        for accent in rest:
            escaped = f"\\{_ACCENT_MACROS[accent]}{{{escaped}}}"
        return escaped
    # Only XeLaTeX and LuaLaTeX define \Umathcode; pdfLaTeX has no glyph, and prints the code point.
    code_point = rf"(U+{ord(character):04X})\allowbreak"
    return rf"{{\ifdefined\Umathcode {character}\else{code_point}\fi}}"


def _estimate_character_width(character: str) -> float:
    if not character.isascii():
        return 45.0 if r"\Umathcode" in _escape_character(character) else 7.7
    if character in _NARROW_CHARACTERS:
        return 2.85 if character in " j" else 2.4
    if character.isdigit():
        return 4.25
    if character in "MWm":
        return 8.8
    return 4.75 if character.islower() and character != "w" else 7.1
