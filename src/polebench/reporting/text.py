"""How numbers and lists read, in every format."""

import math
from collections.abc import Iterable, Sequence

NULL = "–"


def printable(text: str) -> str:
    """One line without control characters, which a stranger's folder could aim at a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def number(value: float | None) -> str:
    """Three significant digits."""
    if value is None:
        return NULL
    if value == 0 or math.isinf(value):
        return f"{abs(value):g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    power = int(exponent)
    return f"{value:.{max(2 - power, 0)}f}" if -3 <= power <= 3 else f"{mantissa}e{power}"


def given(value: float) -> str:
    """A number that someone chose, such as an edge: `1e-5` or `0.05`, without padding."""
    mantissa, exponent = f"{value:.3e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}" if int(exponent) < -3 else f"{value:.4g}"


def percent(share: float | None) -> str:
    """Only none is 0% and only all is 100%: one invalid answer is never rounded away."""
    if share is None:
        return NULL
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def whole(value: float | None) -> str:
    return NULL if value is None else f"{value:,.0f}" if abs(value) < 1e12 else number(value)


def interval(bounds: tuple[float, float] | None) -> str:
    return f"[{number(bounds[0])}, {number(bounds[1])}]" if bounds else NULL


def p_value(p: float | None) -> str:
    return NULL if p is None else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(counts: Iterable[int], noun: str) -> str:
    """`4 trials`, or `4 to 8 trials` where the counts differ."""
    found = sorted(counts)
    return (f"{found[0]:,} to " if found[0] < found[-1] else "") + counted(found[-1], noun)


def listed(items: Iterable[object], most: int = 12) -> str:
    """`a, b and c`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def abridged(problems: Sequence[str], most: int = 3) -> str:
    """What follows a fact that a check found false."""
    rest = [f"And {len(problems) - most:,} more"] if len(problems) > most else []
    return " ".join(["Not so:", *map(sentence, [*problems[:most], *rest])]) if problems else ""


def sentence(text: str) -> str:
    text = text.strip()
    return text if text.endswith((".", "!", "?")) else f"{text}."
