"""The eight measured tasks of the suite `measured-1`."""

import numpy as np

from polebench.schema.study import Ground
from polebench.tasks.builtin.measured.base import Measurement
from polebench.tasks.builtin.measured.fetching import fetch


class Sapphire(Measurement):
    """Measured: the infrared permittivity of sapphire, with its phonon resonances.

    The target is ε = (n − ik)², from 2.5 µm on. The minus sign is the convention of S-parameters,
    in which the poles lie on the stable side, as vector fitting assumes.
    """

    name, kind, fixed_size = "sapphire", "sweep", 383
    inputs, targets = ("wavenumber (1/cm)",), ("permittivity.real", "permittivity.imag")
    source = "M. R. Querry (1985), through M. Polyanskiy's refractiveindex.info"
    licence = "CC0"
    training_groups, validation_groups, peak_level = 100, 40, 10

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        table = np.loadtxt(fetch("Querry-o.yml"), skiprows=13, encoding="utf-8")
        micrometres, n, k = table[table[:, 0] >= 2.5].T
        return 1e4 / micrometres, (n - 1j * k) ** 2


class Stripline(Measurement):
    """Measured: the transmission of three stripline resonators, with their harmonics."""

    name, fixed_size = "stripline", 8403
    inputs, targets = ("frequency (GHz)", "length (mm)"), ("S21.real", "S21.imag")
    source = "the scikit-rf developers"
    licence = "BSD-3-Clause"
    training_groups, validation_groups, peak_level = 300, 100, 0.003

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        sweeps = []
        for length in (36, 72, 144):
            file = fetch(f"resonator_{length}mm.s2p")
            sweep = np.loadtxt(file, comments=["!", "#"], usecols=(0, 3, 4))
            sweeps.append(np.insert(sweep, 1, length, axis=1))
        hertz, lengths, real, imaginary = np.concatenate(sweeps).T
        return np.column_stack([hertz / 1e9, lengths]), real + 1j * imaginary


class Ruler(Measurement):
    """Measured: the vibration response of a ruler at ten points, with nine modes.

    The file has a column for each point, and the rows of an FFT of 32,768 samples taken at 20 kHz.
    The task covers 20 to 1,000 Hz.
    """

    name, fixed_size = "ruler", 16_060
    inputs, targets = ("frequency (Hz)", "point"), ("response.real", "response.imag")
    source = "J. Woodhouse and T. Butlin, through pydvma"
    licence = "BSD-3-Clause"
    training_groups, validation_groups, peak_level = 800, 200, 2

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.io import loadmat  # Late, as it is slow to import.

        response = loadmat(fetch("ruler_grid_acc_3.mat"))["yspec"]
        row, point = np.indices(response.shape)
        hertz = row * 20_000 / 32_768
        kept = (hertz >= 20) & (hertz <= 1000)
        return np.column_stack([hertz[kept], point[kept]]), response[kept]


class Tantalum(Measurement):
    """Measured: the attenuation of neutrons by tantalum, with eight resonances.

    The target is −ln(counts behind the sample / counts in the open beam), from 120 µs on.
    """

    name, fixed_size = "tantalum", 2625
    inputs, targets = ("time of flight (µs)",), ("attenuation",)
    source = "ORNL neutron imaging (IPTS-20439), through ResoFit"
    licence = "BSD-3-Clause"
    training_groups, validation_groups, peak_level = 200, 80, 0.1

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        seconds = np.loadtxt(fetch("Ta_lead_10mm__0__040_Spectra.txt"), usecols=0)
        sample, open_beam = (
            np.loadtxt(fetch(file), delimiter=",", skiprows=1, usecols=1)
            for file in ("Ta_80C_12pC.csv", "OB_80C_12pC.csv")
        )
        kept = seconds >= 120e-6
        return seconds[kept] * 1e6, -np.log(sample[kept] / open_beam[kept])


class Notch(Measurement):
    """Measured: the transmission of a superconducting resonator, with one notch."""

    name, kind, fixed_size = "notch", "sweep", 2001
    inputs, targets = ("frequency (GHz)",), ("S21.real", "S21.imag")
    source = "C. R. McRae and contributors, through scresonators"
    licence = "MIT"
    training_groups, validation_groups, peak_level = 24, 16, 0.09

    def __init__(self) -> None:
        super().__init__()
        self.distance_name = f"|y|/({self.peak_level:g} + |y|)"

    def distance(self, magnitude: np.ndarray) -> np.ndarray:
        return 1 - super().distance(magnitude)  # The resonance is a dip, not a peak.

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        file = fetch("NYU2D_AL_INP_220131_7.7182GHz_-20.0dB_30.0mK.csv")
        hertz, decibels, degrees = np.loadtxt(file, delimiter=",", unpack=True)
        return hertz / 1e9, 10 ** (decibels / 20) * np.exp(1j * np.radians(degrees))


class Hadrons(Measurement):
    """Measured: the ratio R of hadrons to muon pairs from e⁺e⁻, from the ρ to the Z."""

    name, fixed_size = "hadrons", 1322
    inputs, targets = ("energy (GeV)",), ("R",)
    source = "the Particle Data Group (2020), through GAMBIT"
    licence = "BSD-3-Clause"
    training_groups, validation_groups, peak_level = 150, 60, 5
    resolution = 0.000105  # Several experiments measured at nearly the same energies.
    ground = Ground(log_inputs=True)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        file = fetch("rpp2020-hadronicrpp_page1001_removed-duplicates.dat")
        energy, ratio = np.loadtxt(file, comments="*", usecols=(0, 1), unpack=True)
        return energy, ratio


class Microlensing(Measurement):
    """Measured: a star's brightness in the microlensing event MOA-2008-BLG-310.

    The task covers 50 days on each side of the peak, which is itself not sampled. A star of
    magnitude 18 has a flux of 1.
    """

    name, fixed_size = "microlensing", 445
    inputs, targets = ("days from HJD 2454656.4",), ("flux",)
    source = (
        "the MOA collaboration (Janczak et al. 2010), "
        "through the NASA Exoplanet Archive and MulensModel"
    )
    licence = "MIT"
    training_groups, validation_groups, peak_level = 24, 12, 2
    resolution = 0.4  # The exposures of one night form a group.

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        table = np.loadtxt(fetch("MOA_0300089_PLC_007.tbl"), comments=["\\", "|"])
        days, magnitude = table[:, 0] - 2_454_656.4, table[:, 1]
        kept = np.abs(days) <= 50
        return days[kept], 10 ** (0.4 * (18 - magnitude[kept]))


class Copper(Measurement):
    """Measured: the thermal expansion of copper, a control with no pole in its range."""

    name, fixed_size = "copper", 236
    inputs, targets = ("temperature (K)",), ("expansion",)
    source = "T. Hahn (NIST Statistical Reference Datasets, Hahn1), through lmfit"
    licence = "BSD-3-Clause"
    training_groups, validation_groups, peak_level = 20, 15, 18
    resolution = 1.005  # Many temperatures were measured again, to within a kelvin.

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        expansion, kelvin = np.loadtxt(fetch("Hahn1.dat"), skiprows=60, unpack=True)
        return kelvin, expansion


MEASURED = (Sapphire, Stripline, Ruler, Tantalum, Notch, Hadrons, Microlensing, Copper)
