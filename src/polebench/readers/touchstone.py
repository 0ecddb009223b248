"""Touchstone files of S-parameters, versions 1 and 2, parsed by scikit-rf."""

import io
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polebench import limits
from polebench.errors import InputError, import_extra
from polebench.readers.columns import check_size
from polebench.readers.failures import reading
from polebench.readers.numerals import parse_numbers
from polebench.text import decode_text

_SUFFIX = re.compile(r"\.(?:s([1-9]\d*)p|ts)", re.IGNORECASE)
_NOISE_NUMBERS = 5
"""On each line of the noise data that may follow a two-port's S-parameters."""


@dataclass(frozen=True)
class Sweep:
    frequency: np.ndarray
    """(N,) in hertz, ascending."""
    scattering: np.ndarray
    """(N, ports, ports); S21 is `[:, 1, 0]`."""


def is_touchstone(path: Path) -> bool:
    return _SUFFIX.fullmatch(path.suffix) is not None


def read_touchstone(path: Path) -> Sweep:
    file = str(path)
    touchstone = import_extra("skrf.io.touchstone", "rf", f"reading {file}")
    with reading(file, "Touchstone"), np.errstate(all="ignore"):
        text = decode_text(limits.read_limited(path, limits.TABLE_BYTES), file)
        check_size(file, rows=text.count("\n"))
        # skrf.Network(path) would first try to unpickle the file, which can run code.
        stream = io.StringIO(_checked_text(text, path))
        stream.name = path.name
        parsed = touchstone.Touchstone(stream)
        frequency, scattering = parsed.get_sparameter_arrays()
    if parsed.parameter != "s" or "[mixed-mode order]" in text.lower():
        raise InputError(f"{file} does not hold single-ended S-parameters; export those instead")
    if parsed.frequency_nb not in (None, len(frequency)):
        raise InputError(
            f"{file} declares {parsed.frequency_nb} frequencies and holds {len(frequency)}; "
            "export it again"
        )
    sound = np.isfinite(scattering).all(axis=(1, 2)) & np.isfinite(frequency)
    sound[1:] &= frequency[1:] >= frequency[:-1]
    if not sound.all():
        raise InputError(
            f"{file}, point {sound.argmin() + 1} is not finite, or its frequency is below the "
            "last; correct it, and check that the suffix gives the number of ports"
        )
    return Sweep(frequency, scattering)


def _checked_text(text: str, path: Path) -> str:
    """The file without comments, once it is free of the faults that scikit-rf reads past."""
    keywords, data, lines = [], {}, []
    for number, commented in enumerate(text.split("\n"), start=1):
        line = " ".join(commented.partition("!")[0].lower().split())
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


def _numbers(line: str, path: Path, number: int) -> list[float]:
    check_size(f"{path}, line {number}", columns=line.count(" ") + 1)
    # The format has no thousands separators, so a comma can only be a decimal mark.
    values = parse_numbers(line.replace(",", ".").split(), ".")
    if (unread := np.isnan(values)).any():
        raise InputError(
            f"{path}, line {number}: {line.split()[unread.argmax()]!r:.40} is not a number; "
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
    """Version 1 has one point a line for up to two ports, and noise once the frequency falls."""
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
