"""Fluids, heat and chemistry."""

import numpy as np

from polebench.tasks.builtin.simulated.base import (
    SimulatedTask,
    Solution,
    Values,
    only_where,
    root,
)

# Soave's constants, in units in which the critical temperature and pressure, and R, are 1.
_COVOLUME = (2 ** (1 / 3) - 1) / 3
_ATTRACTION = 1 / (9 * (2 ** (1 / 3) - 1))
_CRITICAL_VOLUME = 1 / 3


class RealGas(SimulatedTask):
    """A pole at the critical point: a supercritical gas's heat capacity cᵥ − T(∂p/∂T)²/(∂p/∂v).

    The pressure is p = T/(v − b) − a(T)/v(v + b). Soave 1972, "Equilibrium constants from a
    modified Redlich-Kwong equation of state".
    """

    name = "real-gas"
    inputs = {
        "temperature": (0.95, 1.4),
        "density": (0.3, 1.8),
        "acentricity": (0, 0.35),
        "ideal_capacity": (1.5, 6),
    }
    constants = {"critical_temperature": (0.95, 1.05), "critical_density": (0.9, 1.1)}

    def equation(self, x: Values) -> Solution:
        t, b = x.temperature / x.critical_temperature, _COVOLUME
        v = _CRITICAL_VOLUME * x.critical_density / x.density
        m = 0.480 + 1.574 * x.acentricity - 0.176 * x.acentricity**2
        factor = 1 + m * (1 - np.sqrt(t))  # The attraction a(T) is proportional to its square.
        by_temperature = 1 / (v - b) + _ATTRACTION * factor * m / (np.sqrt(t) * v * (v + b))
        by_volume = _ATTRACTION * factor**2 * (2 * v + b) / (v * (v + b)) ** 2 - t / (v - b) ** 2
        residual = _ATTRACTION * m * (1 + m) / (2 * b * np.sqrt(t)) * np.log1p(b / v)
        capacity = x.ideal_capacity + residual - t * by_temperature**2 / by_volume
        return Solution(only_where(t > 1, capacity), by_volume * v**2)


class Titration(SimulatedTask):
    """A sharp peak at equivalence: the slope dpH/dV as a strong base is added to a weak acid.

    The pH solves the balance of charges, [H⁺] + [Na⁺] = [OH⁻] + [A⁻]. Harris, "Quantitative
    Chemical Analysis", on acid-base titrations.
    """

    name = "titration"
    true_poles = False
    inputs = {"added": (0.1, 2), "acid": (0.05, 0.1), "base": (0.05, 0.1), "pka": (4, 8)}
    constants = {"pkw": (13.5, 14.5), "volume": (0.8, 1.2)}

    def equation(self, x: Values) -> Solution:
        def charge(
            ph: np.ndarray, sodium: np.ndarray, acid: np.ndarray, pka: np.ndarray
        ) -> np.ndarray:
            return 10**-ph + sodium - 10 ** (ph - x.pkw) - acid / (1 + 10 ** (pka - ph))

        total = x.volume + x.added
        sodium, acid = x.base * x.added / total, x.acid * x.volume / total
        ph = root(charge, (1.0, 14.0), sodium, acid, x.pka)
        ionised = 1 / (1 + 10 ** (x.pka - ph))
        buffering = np.log(10) * (10**-ph + 10 ** (ph - x.pkw) + acid * ionised * (1 - ionised))
        slope = (x.base + x.acid * ionised) * x.volume / total**2 / buffering
        return Solution(slope, sodium - acid)


class Reactor(SimulatedTask):
    """A fold at ignition: how a stirred reactor's temperature rise responds to its feed's.

    The conversion c solves c = Da(1 − c)exp(Bc) on the cool branch, and the response is
    B/(1/c(1 − c) − B). Uppal, Ray and Poore 1974, "On the dynamic behavior of continuous stirred
    tank reactors".
    """

    name = "reactor"
    inputs = {"residence": (0.5, 1.5), "feed": (-1, 1), "heat": (11, 16), "cooling": (0.2, 1)}
    constants = {"rate": (0.03, 0.05), "activation": (0.8, 1.2)}

    def equation(self, x: Values) -> Solution:
        def balance(conversion: np.ndarray, damkohler: np.ndarray, rise: np.ndarray) -> np.ndarray:
            return conversion - damkohler * (1 - conversion) * np.exp(rise * conversion)

        damkohler = x.rate * x.residence * np.exp(x.activation * x.feed)
        rise = x.heat / (1 + x.cooling * x.residence)
        at_ignition = (1 - np.sqrt(1 - 4 / rise)) / 2
        conversion = root(balance, (0.0, at_ignition), damkohler, rise)
        gain = rise * conversion * (1 - conversion)
        return Solution(gain / (1 - gain), 1 - gain)


class Nozzle(SimulatedTask):
    """A fold at choking: how fast the Mach number M rises along a converging duct with friction.

    dM/dx = M(1 + (γ − 1)M²/2)(taper/A + γM²·friction)/(1 − M²), where the subsonic M carries the
    mass flow. Shapiro, "The Dynamics and Thermodynamics of Compressible Fluid Flow", chapter 8.
    """

    name = "nozzle"
    inputs = {
        "area": (1, 2),
        "flow": (0.4, 1.3),
        "pressure": (0.8, 1.3),
        "gamma": (1.1, 1.67),
        "taper": (0.2, 1),
    }
    constants = {"friction": (0.02, 0.1), "blockage": (0, 0.1)}

    def equation(self, x: Values) -> Solution:
        def surplus(mach: np.ndarray, gamma: np.ndarray, flux: np.ndarray) -> np.ndarray:
            heating = 1 + (gamma - 1) / 2 * mach**2
            return np.sqrt(gamma) * mach * heating ** ((gamma + 1) / (2 - 2 * gamma)) - flux

        area = x.area - x.blockage
        mach = root(surplus, (0.0, 1.0), x.gamma, x.flow / (area * x.pressure))
        forcing = x.taper / area + x.gamma * mach**2 * x.friction
        rise = mach * (1 + (x.gamma - 1) / 2 * mach**2) * forcing / (1 - mach**2)
        return Solution(rise, 1 - mach)


class Borehole(SimulatedTask):
    """No pole, in eight inputs: the flow of water through a borehole between two aquifers.

    It is the difference of their heads, over three resistances in series. Morris, Mitchell and
    Ylvisaker 1993, "Bayesian design and analysis of computer experiments". We add a skin factor.
    """

    name = "borehole"
    true_poles = False
    inputs = {
        "radius": (0.05, 0.15),
        "influence": (100, 50_000),
        "upper_transmissivity": (63_070, 115_600),
        "lower_transmissivity": (63.1, 116),
        "upper_head": (990, 1110),
        "lower_head": (700, 820),
        "length": (1120, 1680),
        "conductivity": (9855, 12_045),
    }
    constants = {"skin": (0, 5)}

    def equation(self, x: Values) -> Solution:
        spreading = np.log(x.influence / x.radius) + x.skin
        aquifers = spreading * (1 / x.upper_transmissivity + 1 / x.lower_transmissivity)
        bore = 2 * x.length / (x.radius**2 * x.conductivity)
        return Solution(2 * np.pi * (x.upper_head - x.lower_head) / (aquifers + bore), bore)
