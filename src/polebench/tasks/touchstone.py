"""A measured frequency response as a task."""

import re
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from polebench.errors import InputError, choices
from polebench.readers.touchstone import read_touchstone
from polebench.schema.arrays import Dataset
from polebench.schema.study import TaskOptions
from polebench.tasks.measured import MeasuredTask
from polebench.tasks.peaks import peak_metrics

_ENTRY = re.compile(r"s(?:(\d)(\d)|(\d{1,4})_(\d{1,4}))", re.IGNORECASE)
_PROMINENCE = 0.2
"""A resonance stands out by this share of the range of the magnitude, which noise does not."""


class TouchstoneTask(MeasuredTask):
    """Predict the real and imaginary parts of S-parameters from the frequency in gigahertz."""

    kind = "touchstone"
    options: tuple[str, ...] = ("target", "edges", "split")
    distance_name = "|f − nearest resonance| / span"
    distance_from_targets = True
    metrics = staticmethod(peak_metrics)

    def __init__(self, path: Path, options: TaskOptions) -> None:
        sweep = read_touchstone(path)
        frequency = sweep.frequency / 1e9
        if not (span := np.ptp(frequency)):
            raise InputError(f"{path} holds a single frequency; export a sweep")
        entries = _entries(path, options.target, ports=sweep.scattering.shape[1])
        responses = np.column_stack([sweep.scattering[:, *entry] for entry in entries.values()])
        found = [
            _resonances(np.abs(response), reflection=to == source)
            for response, (to, source) in zip(responses.T, entries.values(), strict=True)
        ]
        resonances = np.unique(frequency[np.concatenate(found)])
        nearest = resonances[np.searchsorted((resonances[1:] + resonances[:-1]) / 2, frequency)]
        data = Dataset(frequency, responses.view(np.float64), np.abs(frequency - nearest) / span)

        self._details: dict[str, JsonValue] = {
            "file": path.name,
            "inputs": ["frequency (GHz)"],
            "targets": [f"{name}.{part}" for name in entries for part in ("real", "imag")],
            "resonances_ghz": resonances.tolist(),
        }
        listed = ", ".join(f"{f:.4g}" for f in resonances[:8]) + (", …" * (len(resonances) > 8))
        note = f"Resonances are taken to be the strongest peaks or dips, at {listed} GHz."
        super().__init__(path, data, options, [note])

    def details(self) -> dict[str, JsonValue]:
        return self._details


def _entries(path: Path, targets: list[str] | None, ports: int) -> dict[str, tuple[int, int]]:
    """The row and column of each named S-parameter."""
    entries = {}
    for target in ",".join(targets or ["S21" if ports > 1 else "S11"]).split(","):
        match = _ENTRY.fullmatch(target.strip())
        to, source = (int(port) - 1 for port in match.groups() if port) if match else (-1, -1)
        if not (0 <= to < ports and 0 <= source < ports):
            valid = choices(target, entry_names(ports), most=16)
            raise InputError(f"{path} has no parameter {target!r} for --target. {valid}")
        entries[_name(to, source)] = (to, source)
    return entries


def entry_names(ports: int) -> list[str]:
    return [_name(*entry) for entry in np.ndindex(ports, ports)]


def _name(to: int, source: int) -> str:
    return f"S{to + 1}{'_' if max(to, source) >= 9 else ''}{source + 1}"


def _resonances(magnitude: np.ndarray, reflection: bool) -> np.ndarray:
    """The points of prominent peaks or dips, or else the one extreme point."""
    from scipy.signal import find_peaks  # slow to import, and `verify` does not need it

    # A resonator absorbs, so reflection dips. Transmission dips too if it is mostly high: a notch.
    dips = reflection or np.median(magnitude) > (magnitude.min() + magnitude.max()) / 2
    height = -magnitude if dips else magnitude
    peaks, _ = find_peaks(height, prominence=_PROMINENCE * np.ptp(height))
    return peaks if len(peaks) else np.array([height.argmax()])
