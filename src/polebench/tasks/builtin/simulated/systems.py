"""Queues, power grids, control loops, epidemics and markets."""

import numpy as np

from polebench.tasks.builtin.simulated.base import SimulatedTask, Solution, Values, only_where


class Queue(SimulatedTask):
    """A simple pole at full load: the mean wait in a queue with c servers. Past that load it is ⊥.

    The wait is C/(cμ − λ), for Erlang's probability C of waiting, times the mean squared variation
    of arrivals and service. Allen, "Probability, Statistics, and Queueing Theory", chapter 5.
    """

    name = "queue"
    has_bottom = True
    inputs = {"arrivals": (1, 8), "service": (0.6, 1.6), "servers": (2, 8), "variation": (0.3, 1.5)}
    constants = {"arrival_variation": (0.5, 1.5), "availability": (0.8, 1)}

    def equation(self, x: Values) -> Solution:
        from scipy.special import gamma, gammaincc  # Late, as it is slow to import.

        rate = x.service * x.availability
        load, servers = x.arrivals / rate, x.servers
        # This form of Erlang's loss formula also holds between whole numbers of servers.
        lost = load**servers * np.exp(-load) / (gamma(servers + 1) * gammaincc(servers + 1, load))
        waiting = servers * lost / (servers - load * (1 - lost))
        wait = waiting / (rate * (servers - load)) * (x.arrival_variation**2 + x.variation**2) / 2
        return Solution(only_where(load < servers, wait), 1 - load / servers)


class PowerLine(SimulatedTask):
    """A fold: the voltage sensitivity −dV/dP at the end of a loaded line. Past collapse it is ⊥.

    V is the upper root of V⁴ + (2RP + 2XQ − E²)V² + (R² + X²)(P² + Q²) = 0. Van Cutsem and Vournas,
    "Voltage Stability of Electric Power Systems", chapter 2.
    """

    name = "power-line"
    has_bottom = True
    inputs = {
        "active": (0.1, 1.6),
        "reactive": (0, 0.5),
        "resistance": (0.02, 0.15),
        "reactance": (0.2, 0.5),
        "source": (0.95, 1.1),
    }
    constants = {"source_reactance": (0, 0.1), "compensation": (0, 0.2)}

    def equation(self, x: Values) -> Solution:
        impedance = x.resistance + 1j * (x.reactance + x.source_reactance)
        drop = impedance * (x.active - 1j * (x.reactive - x.compensation))
        middle = x.source**2 - 2 * drop.real
        radical = np.sqrt(middle**2 - 4 * np.abs(drop) ** 2)
        voltage = np.sqrt((middle + radical) / 2)
        loading = x.resistance * voltage**2 + np.abs(impedance) ** 2 * x.active
        return Solution(loading / (voltage * radical), radical)


class ControlLoop(SimulatedTask):
    """Poles at the edge of stability: the sensitivity 1/|1 + L(jω)| of a PID loop with a delay.

    The plant has two lags. Åström and Murray, "Feedback Systems", on frequency-domain design.
    """

    name = "control-loop"
    inputs = {
        "frequency": (0.3, 3),
        "kp": (0.5, 4),
        "ki": (0, 1),
        "kd": (0, 1),
        "delay": (0.3, 1.2),
    }
    constants = {"slow_lag": (1, 2), "fast_lag": (0.3, 0.6)}

    def equation(self, x: Values) -> Solution:
        s = 1j * x.frequency
        plant = np.exp(-s * x.delay) / ((1 + s * x.slow_lag) * (1 + s * x.fast_lag))
        difference = np.abs(1 + (x.kp + x.ki / s + x.kd * s) * plant)
        return Solution(1 / difference, difference)


class Epidemic(SimulatedTask):
    """A peak at the threshold R = 1: the infections that one more imported case causes in the end.

    It is w/(1 − w), where w is R times the share that is never infected. That share solves the
    final-size equation. Kermack and McKendrick 1927, "A contribution to the mathematical theory of
    epidemics".
    """

    name = "epidemic"
    inputs = {"contacts": (0.2, 0.6), "days": (2, 6), "vaccinated": (0, 0.5), "imported": (0, 1e-3)}
    constants = {"efficacy": (0.7, 0.95), "isolation_rate": (0, 0.05)}

    def equation(self, x: Values) -> Solution:
        from scipy.special import lambertw  # Late, as it is slow to import.

        reproduction = x.contacts / (1 / x.days + x.isolation_rate)
        effective = reproduction * (1 - x.efficacy * x.vaccinated)
        final = -lambertw(-effective * np.exp(-effective - reproduction * x.imported)).real
        return Solution(final / (1 - final), effective - 1)


class OptionGamma(SimulatedTask):
    """An essential singularity at expiry: an option's gamma, e^(−qt) φ(d₁)/(Sσ√t).

    It is the second derivative of the price by the spot price S. Hull, "Options, Futures, and Other
    Derivatives", on the Greek letters.
    """

    name = "option-gamma"
    inputs = {"spot": (0.7, 1.3), "time": (0, 1), "volatility": (0.1, 0.5), "rate": (0, 0.08)}
    constants = {"strike": (0.9, 1.1), "dividend": (0, 0.04)}

    def equation(self, x: Values) -> Solution:
        spread, moneyness = x.volatility * np.sqrt(x.time), np.log(x.spot / x.strike)
        d1 = (moneyness + (x.rate - x.dividend) * x.time) / spread + spread / 2
        density = np.exp(-x.dividend * x.time - d1**2 / 2) / np.sqrt(2 * np.pi)
        return Solution(density / (x.spot * spread), np.hypot(moneyness, spread))
