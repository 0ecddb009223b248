"""Structures, materials and mechanisms."""

import numpy as np

from polebench.tasks.builtin.simulated.base import SimulatedTask, Solution, Values, only_where


class SpringChain(SimulatedTask):
    """Moving complex poles: the amplitude of the driven end of a chain of four masses.

    The chain hangs from a wall, on springs of complex stiffness k(1 + jη). The amplitude is
    |(K − ω²M)⁻¹| at the last mass. Ewins, "Modal Testing", chapter 2.
    """

    name = "spring-chain"
    true_poles = False
    inputs = {"frequency": (0.2, 2.2), **dict.fromkeys(["k1", "k2", "k3", "k4"], (0.6, 1.4))}
    constants = {"loss": (0.01, 0.03), **dict.fromkeys(["m1", "m2", "m3", "m4"], (0.8, 1.2))}

    def equation(self, x: Values) -> Solution:
        receptance = np.zeros_like(x.frequency, complex)  # The wall does not move.
        for stiffness, mass in (x.k1, x.m1), (x.k2, x.m2), (x.k3, x.m3), (x.k4, x.m4):
            in_series = 1 / (receptance + 1 / (stiffness * (1 + 1j * x.loss)))
            receptance = 1 / (in_series - mass * x.frequency**2)
        return Solution(np.abs(receptance), 1 / np.abs(receptance))


class Column(SimulatedTask):
    """A simple pole at buckling: the largest stress in a column under an eccentric load.

    By the secant formula it is σ(1 + (ec/r²) sec((L/2r)√(σ/E))), for a mean stress σ and a radius
    of gyration r. Timoshenko and Gere, "Theory of Elastic Stability", chapter 1.
    """

    name = "column"
    inputs = {
        "stress": (20, 300),
        "length": (2, 5),
        "gyration": (0.03, 0.06),
        "eccentricity": (0.002, 0.02),
    }
    constants = {"modulus": (180e3, 220e3), "fibre_over_gyration": (1.5, 2.5)}

    def equation(self, x: Values) -> Solution:
        angle = x.length / (2 * x.gyration) * np.sqrt(x.stress / x.modulus)
        bending = x.eccentricity * x.fibre_over_gyration / x.gyration / np.cos(angle)
        return Solution(only_where(angle < np.pi / 2, x.stress * (1 + bending)), np.pi / 2 - angle)


class CrackTip(SimulatedTask):
    """A branch point: the opening stress around a crack of half-length a, under tension and shear.

    With Z = z/√(z² − a²), it is Re Z + y Im Z′ − τy Re Z′, for a unit tension and a shear τ.
    Westergaard 1939, "Bearing pressures and cracks".
    """

    name = "crack-tip"
    inputs = {"along": (0, 2), "across": (-1, 1), "half_length": (0.5, 1.2), "shear": (0, 1)}
    constants = {"centre": (-0.1, 0.1), "tilt": (-0.3, 0.3)}

    def equation(self, x: Values) -> Solution:
        z = (x.along - x.centre + 1j * x.across) * np.exp(-1j * x.tilt)
        radical = np.sqrt(z - x.half_length) * np.sqrt(z + x.half_length)  # Cut along the crack.
        slope = -(x.half_length**2) / radical**3
        stress = (z / radical).real + z.imag * (slope.imag - x.shear * slope.real)
        return Solution(stress, np.abs(z - x.half_length))


class Fatigue(SimulatedTask):
    """Censoring before a higher pole: the cycles that a part lasts, ⊥ if it outlasts the test.

    The life is ((S − Sₑ)/Sᵤ)⁻ᵐ, for an endurance limit Sₑ and a strength Sᵤ. Goodman's rule gives
    the stress S. Stromeyer 1914, "The determination of fatigue limits under alternating stress".
    """

    name = "fatigue"
    has_bottom = True
    inputs = {"amplitude": (150, 450), "mean": (0, 200), "strength": (500, 900), "finish": (0.7, 1)}
    constants = {"exponent": (2, 3), "endurance_ratio": (0.4, 0.5), "run_out": (0.01, 0.02)}

    def equation(self, x: Values) -> Solution:
        stress = x.amplitude / (1 - x.mean / x.strength)
        excess = stress / x.strength - x.endurance_ratio * x.finish
        return Solution(only_where(excess > x.run_out, excess**-x.exponent), excess)


class Gimbal(SimulatedTask):
    """A simple pole at gimbal lock: the roll rate p + (q sin φ + r cos φ) tan θ of Euler angles.

    Here p, q and r are the body's rates of turn. Stevens and Lewis, "Aircraft Control and
    Simulation", chapter 1.
    """

    name = "gimbal"
    inputs = {"roll": (-np.pi, np.pi), "pitch": (0, np.pi), **dict.fromkeys("pqr", (-1, 1))}
    constants = {"roll_offset": (-1, 1), "pitch_offset": (-0.3, 0.3)}

    def equation(self, x: Values) -> Solution:
        roll, pitch = x.roll + x.roll_offset, x.pitch + x.pitch_offset
        rate = x.p + (x.q * np.sin(roll) + x.r * np.cos(roll)) * np.tan(pitch)
        return Solution(rate, np.cos(pitch))


class Elbow(SimulatedTask):
    """A fold: a two-link arm's joint speed ‖J⁻¹v‖, from its tip's position. Out of reach it is ⊥.

    Spong, Hutchinson and Vidyasagar, "Robot Modeling and Control", chapter 1.
    """

    name = "elbow"
    has_bottom = True
    inputs = {"x": (0.5, 2.3), "y": (-1.5, 1.5), "vx": (-1, 1), "vy": (-1, 1)}
    constants = {"upper": (0.8, 1.2), "lower": (0.8, 1.2)}

    def equation(self, x: Values) -> Solution:
        squared_reach, links = x.x**2 + x.y**2, x.upper * x.lower
        cosine = (squared_reach - x.upper**2 - x.lower**2) / (2 * links)
        sine = np.sqrt(1 - cosine**2)
        elbow = -(x.x * x.vx + x.y * x.vy) / (links * sine)
        shoulder = (x.x * x.vy - x.y * x.vx - elbow * (x.lower**2 + links * cosine)) / squared_reach
        return Solution(np.hypot(shoulder, elbow), sine)
