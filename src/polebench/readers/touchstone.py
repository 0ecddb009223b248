"""S-parameters from a Touchstone file (version 1 or 2) or from a scikit-rf `Network`."""

import io
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polebench import limits
from polebench.errors import InputError, import_extra
from polebench.readers.columns import check_size, reading
from polebench.readers.numerals import parse_numbers
from polebench.text import decode_text

_SUFFIX = re.compile(r"\.(?:s([1-9]\d*)p|ts)", re.IGNORECASE)
_NOISE_NUMBERS = 5
"""The count of numbers on each line of the noise data that may follow a two-port's S-parameters."""
_OPTION_FIELDS = (("ghz", "mhz", "khz", "hz"), ("s", "y", "z", "g", "h"), ("ma", "db", "ri"))
"""The option line's allowed units, parameters and formats. The first of each is the default."""
_INFORMATION = re.compile(r"\[begin information\].*?(?:\[end information\]|\Z)", re.DOTALL)


@dataclass(frozen=True)
class FrequencyResponse:
    """The S-parameters of a device at N frequencies."""

    frequency: np.ndarray
    """(N,) in hertz, ascending."""
    scattering: np.ndarray
    """(N, ports, ports); S21 is `[:, 1, 0]`. NaN stands for what was not measured."""


def is_touchstone(path: Path) -> bool:
    return _SUFFIX.fullmatch(path.suffix) is not None


def read_touchstone(path: Path, encoding: str | None = None) -> FrequencyResponse:
    """Return the S-parameters in a file. Its encoding is detected unless it is given."""
    file = str(path)
    touchstone = import_extra("skrf.io.touchstone", "rf", f"reading {file}")
    with reading(file, "Touchstone"), np.errstate(all="ignore"):
        content = limits.read_limited(path, limits.TABLE_BYTES)
        check_size(file, rows=content.count(b"\n"))
        # Comments come in any code page. A replaced byte outside them is refused as no number.
        errors = "strict" if encoding else "replace"
        text = _bare_text(decode_text(content, file, encoding, errors))
        check_size(file, rows=text.count("\n"))
        # skrf.Network(path) would first try to unpickle the file, which can run code.
        stream = io.StringIO(_checked_text(text, path))
        stream.name = path.name
        parsed = touchstone.Touchstone(stream)
        frequency, scattering = parsed.get_sparameter_arrays()
    if parsed.parameter != "s" or "[mixed-mode order]" in text:
        raise InputError(f"{file} does not hold single-ended S-parameters; export those instead")
    if parsed.frequency_nb not in (None, len(frequency)):
        raise InputError(
            f"{file} declares {parsed.frequency_nb} frequencies and holds {len(frequency)}; "
            "export it again"
        )
    cure = "correct it, and check that the suffix gives the number of ports"
    return _checked_response(file, frequency, scattering, cure)


def is_network(source: object) -> bool:
    """Tell whether `source` is a `skrf.Network`, without importing skrf."""
    skrf = sys.modules.get("skrf")
    return skrf is not None and isinstance(source, skrf.Network)


def read_network(network: Any) -> FrequencyResponse:
    """Return the S-parameters of a `skrf.Network`, checked as those of a file are."""
    name = f"the network {network.name!r}" if network.name else "the network"
    if not len(network.f):
        raise InputError(f"{name} has no frequencies; give one that holds data")
    if any(mode != "S" for mode in network.port_modes):
        raise InputError(f"{name} has mixed-mode ports; give single-ended S-parameters instead")
    frequency, scattering = np.array(network.f, float), np.array(network.s, complex)
    return _checked_response(name, frequency, scattering, "correct it, or leave it out")


def _checked_response(
    name: str, frequency: np.ndarray, scattering: np.ndarray, cure: str
) -> FrequencyResponse:
    sound = ~np.isinf(scattering).any(axis=(1, 2)) & np.isfinite(frequency)
    sound[1:] &= frequency[1:] >= frequency[:-1]
    if not sound.all():
        raise InputError(
            f"{name}, point {sound.argmin() + 1} is not finite, or its frequency is below that "
            f"of the point before; {cure}"
        )
    return FrequencyResponse(frequency, scattering)


def _bare_text(text: str) -> str:
    """Return the text in lower case, with comments and the information block blanked out."""
    text = re.sub(r"!.*", "", text).lower()
    return _INFORMATION.sub(lambda block: "\n" * block[0].count("\n"), text)


def _checked_text(text: str, path: Path) -> str:
    """Rewrite the text as scikit-rf needs it, and refuse the faults that it would overlook."""
    keywords: list[str] = []
    data, lines = {}, []
    for number, spaced in enumerate(text.split("\n"), start=1):
        line = " ".join(spaced.split())
        # Only the first option line counts.
        if line.startswith("#") and not any(earlier.startswith("#") for earlier in keywords):
            line = _option_line(line, path, number)
        if line.startswith(("#", "[")):
            keywords.append(line)
            lines.append(line)
        elif line:
            data[number] = _numbers(line, path, number)
            lines.append(" ".join(map(repr, data[number])))
    header = "\n".join(keywords)
    ports = _ports(header, path)
    if "#" not in header or sum(map(len, data.values())) <= ports * (ports + 1):
        raise InputError(
            f"{path} needs an option line such as '# GHz S RI R 50' and then data for "
            f"a {ports}-port; check its suffix, or export it again"
        )
    if "[version]" not in header and ports <= 2:
        _check_lines(data, ports, path)
    if re.search(r"\[matrix format\] (lower|upper)", header):
        # A symmetric two-port has no order, and scikit-rf loses S21 unless told this one.
        lines = [line for line in lines if not line.startswith("[two-port data order]")]
        lines.append("[two-port data order] 12_21")
    return "\n".join(lines)


def _option_line(line: str, path: Path, number: int) -> str:
    """Put the fields in the order that scikit-rf expects, with defaults for those left out."""
    words = line[1:].split()
    given = [[word for word in words if word in field] for field in _OPTION_FIELDS]
    known = {word for field in _OPTION_FIELDS for word in field}
    unknown = [word for word in words if word not in known and not re.match(r"r$|r?[\d.]", word)]
    # An unknown word may be a misspelling of the field that is missing.
    if (unknown and not all(given)) or any(len(set(found)) > 1 for found in given):
        raise InputError(
            f"{path}, line {number}: {line!r:.60} is not an option line; "
            "write one such as '# GHz S RI R 50'"
        )
    fields = [(found or field)[0] for found, field in zip(given, _OPTION_FIELDS, strict=True)]
    # S-parameters are learned as they stand, so their reference resistance plays no part.
    return f"# {' '.join(fields)} r 50"


def _numbers(line: str, path: Path, number: int) -> list[float]:
    check_size(f"{path}, line {number}", columns=line.count(" ") + 1)
    # The format has no thousands separators, so a comma can only be a decimal mark.
    values = parse_numbers(line.replace(",", ".").split(), ".")
    for unread in np.flatnonzero(np.isnan(values)):
        if (word := line.split()[unread]).lstrip("+-") != "nan":
            raise InputError(
                f"{path}, line {number}: {word!r:.40} is not a number; "
                "correct it, or start the line with ! to make it a comment"
            )
    return values.tolist()


def _ports(header: str, path: Path) -> int:
    declared = re.findall(r"\[number of ports\] ([1-9]\d*)", header)
    suffix = _SUFFIX.fullmatch(path.suffix)
    if ports := declared[-1] if declared else suffix and suffix[1]:
        return int(ports)
    raise InputError(f"{path} does not say how many ports it has; give it a suffix such as .s2p")


def _check_lines(data: dict[int, list[float]], ports: int, path: Path) -> None:
    """Check that each line of a version 1 file holds the data of exactly one frequency.

    In a two-port's file, the noise data begin at the first line whose frequency is lower than the
    one before.
    """
    expected, last = 1 + 2 * ports**2, -math.inf
    for line, numbers in data.items():
        if ports == 2 and numbers[0] < last:
            expected = _NOISE_NUMBERS
        if len(numbers) != expected:
            raise InputError(
                f"{path}, line {line} has {len(numbers)} numbers where {expected} are due; check "
                "that it is whole, that frequencies ascend and that the suffix gives the ports"
            )
        last = numbers[0]
