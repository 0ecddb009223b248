"""Optics and electromagnetic waves."""

import numpy as np

from polebench.tasks.builtin.simulated.base import SimulatedTask, Solution, Values, only_where

_MIE_ORDERS = 7
_MIE_RECURRENCE_START = 20


class Mie(SimulatedTask):
    """Sharp resonances: the extinction efficiency of a small sphere of high refractive index.

    It is (2/s²) Σ (2n + 1) Re(aₙ + bₙ), for the size parameter s. Bohren and Huffman, "Absorption
    and Scattering of Light by Small Particles", equations 4.62 and 4.88.
    """

    name = "mie"
    true_poles = False
    inputs = {
        "radius": (0.08, 0.2),
        "wavelength": (0.7, 1.2),
        "index": (2.5, 3.8),
        "absorption": (0, 0.02),
    }
    constants = {"medium": (1.0, 1.2), "dispersion": (0, 0.1)}

    def equation(self, x: Values) -> Solution:
        size = 2 * np.pi * x.medium * x.radius / x.wavelength
        index = (x.index + x.dispersion / x.wavelength**2 + 1j * x.absorption) / x.medium
        # The logarithmic derivative inside the sphere is stable only from high orders down.
        inverse, derivative, derivatives = 1 / (index * size), 0.0, {}
        for n in range(_MIE_RECURRENCE_START, 1, -1):
            derivatives[n - 1] = derivative = n * inverse - 1 / (derivative + n * inverse)
        # These are Riccati-Hankel functions, whose real parts are the Riccati-Bessel functions.
        before, hankel = np.exp(1j * size), -1j * np.exp(1j * size)
        total, detuning = np.zeros_like(size), np.ones_like(size)
        for n in range(1, _MIE_ORDERS + 1):
            before, hankel = hankel, (2 * n - 1) / size * hankel - before
            for inside in derivatives[n] / index, derivatives[n] * index:
                mode = inside + n / size
                coefficient = (mode * hankel.real - before.real) / (mode * hankel - before)
                total += (2 * n + 1) * coefficient.real
                detuning = np.minimum(detuning, np.abs(1 - coefficient))
        return Solution(2 * total / size**2, detuning)


class Etalon(SimulatedTask):
    """A row of complex poles: the transmission 1/(1 + F sin² δ) of a tilted Fabry-Pérot etalon.

    Here F = 4R/(1 − R)², and δ is the phase of one pass. Born and Wolf, "Principles of Optics",
    section 7.6.
    """

    name = "etalon"
    true_poles = False
    inputs = {
        "wavelength": (0.9, 1.1),
        "thickness": (1.0, 1.8),
        "angle": (0, 1),
        "reflectance": (0.7, 0.95),
    }
    constants = {"index": (1.4, 1.6), "mirror_phase": (0, np.pi)}

    def equation(self, x: Values) -> Solution:
        path = x.thickness * np.sqrt(x.index**2 - np.sin(x.angle) ** 2)
        sine = np.sin(2 * np.pi * path / x.wavelength + x.mirror_phase)
        return Solution(1 / (1 + 4 * x.reflectance * (sine / (1 - x.reflectance)) ** 2), sine)


class Waveguide(SimulatedTask):
    """A branch point at cutoff: the group delay √ε/√(1 − (f꜀/f)²) of a rectangular guide's mode.

    The mode is TM₁₁, and the guide's sides are measured outside its walls. Pozar, "Microwave
    Engineering", section 3.3.
    """

    name = "waveguide"
    inputs = {"frequency": (0.4, 1.4), "width": (1, 2), "height": (0.6, 1), "permittivity": (1, 3)}
    constants = {"wall": (0.02, 0.08), "feed_delay": (0, 0.5)}

    def equation(self, x: Values) -> Solution:
        cutoff = np.hypot(1 / (x.width - 2 * x.wall), 1 / (x.height - 2 * x.wall)) / 2
        margin = 1 - (cutoff / x.frequency) ** 2 / x.permittivity
        return Solution(x.feed_delay + np.sqrt(x.permittivity / margin), margin)


class Dipole(SimulatedTask):
    """A triple pole at a point: the strength of the electric field near an oscillating dipole.

    The field is k²(n × p) × n/r + (3n(n·p) − p)(1/r³ − jk/r²). Jackson, "Classical
    Electrodynamics", equation 9.18.
    """

    name = "dipole"
    inputs = {**dict.fromkeys("xyz", (-1, 1)), "wavenumber": (1, 5)}
    constants = {**dict.fromkeys(["x0", "y0", "z0"], (-0.3, 0.3)), "tilt": (0, np.pi)}

    def equation(self, x: Values) -> Solution:
        r = np.linalg.norm([x.x - x.x0, x.y - x.y0, x.z - x.z0], axis=0)
        cosine = ((x.x - x.x0) * np.sin(x.tilt) + (x.z - x.z0) * np.cos(x.tilt)) / r
        near = 1 / r**3 - 1j * x.wavenumber / r**2
        radial = 2 * cosine * np.abs(near)
        transverse = np.sqrt(1 - cosine**2) * np.abs(near - x.wavenumber**2 / r)
        return Solution(np.hypot(radial, transverse), r)


class Antenna(SimulatedTask):
    """No pole, but a zero denominator: the pattern sin(Nψ/2)/sin(ψ/2) of a row of N antennas.

    Here ψ is the phase between neighbours. Balanis, "Antenna Theory", section 6.3.
    """

    name = "antenna"
    true_poles = False
    inputs = {"angle": (-1, 1), "spacing": (0.3, 0.7), "steering": (-1.5, 1.5)}
    constants = {"elements": (4, 8), "tilt": (-0.2, 0.2)}

    def equation(self, x: Values) -> Solution:
        half_phase = np.pi * x.spacing * np.sin(x.angle + x.tilt) + x.steering / 2
        sine = np.sin(half_phase)
        return Solution(np.sin(int(x.elements) * half_phase) / sine, sine)


class Stereo(SimulatedTask):
    """A simple pole where two rays are parallel: a point's depth, from two converging cameras.

    The depth is 1/(tan α − tan β), for the rays' angles α and β, once the lenses' radial distortion
    is undone. Hartley and Zisserman, "Multiple View Geometry", chapters 7 and 12.
    """

    name = "stereo"
    inputs = {**dict.fromkeys(["left", "right", "height"], (-0.4, 0.4)), "vergence": (0, 0.2)}
    constants = {"distortion": (0.1, 0.4), "misalignment": (-0.05, 0.05)}

    def equation(self, x: Values) -> Solution:
        def ray(across: np.ndarray, turn: np.ndarray) -> np.ndarray:
            undistorted = across * (1 + x.distortion * (across**2 + x.height**2))
            return np.tan(np.arctan(undistorted) + turn)

        disparity = ray(x.left, x.vergence) - ray(x.right, x.misalignment - x.vergence)
        return Solution(only_where(disparity > 0, 1 / disparity), disparity)
