"""Turn any text into ASCII LaTeX that needs no package, so that it compiles in any template.

pylatexenc does not serve here: it writes commands that need packages, such as `\\cyrd` and `\\k`,
and it does not escape `[`, `*`, `|` and `--`, which LaTeX can misread in a table.
"""

import unicodedata

from polebench.errors import printable

_TEXT = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a line break, LaTeX would read these as the break's own arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "“": "``",
    "”": "''",
    "‘": "`",
    "’": "'",
    "–": "--",
    "—": "---",
    "…": r"\ldots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
_MATH = {
    "†": r"\dagger",
    "★": r"\star",
    "÷": r"\div",
    "⊥": r"\bot",
    "‖": r"\|",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "−": "-",
    "∞": r"\infty",
    "√": r"\surd",
    "→": r"\to",
    "°": r"^\circ",
    "ε": r"\varepsilon",
    "λ": r"\lambda",
    "Λ": r"\Lambda",
    "µ": r"\mu",
    # Unicode spells these as LaTeX does: GREEK SMALL LETTER ALPHA is \alpha.
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυφχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{c: f"^{{{plain}}}" for c, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵀ", "0123456789+-T", strict=True)},
    **{c: f"_{digit}" for digit, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
"""LaTeX's command for each of Unicode's combining accents."""


def escape(text: str) -> str:
    # Consecutive hyphens would fuse into a dash.
    parts = unicodedata.normalize("NFC", printable(text)).split("--")
    return "-{}-{}".join("".join(map(_character, part)) for part in parts)


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATH:
        return f"${_MATH[character]}$"
    if character.isascii():
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"  # pdflatex has no glyph for it.
