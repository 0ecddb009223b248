"""Each simulated task's equation, against a value that is worked out in another way."""

import math

import mpmath
import numpy as np
import pytest
from scipy import integrate, optimize, signal, special, stats
from scipy.spatial.transform import Rotation

from polebench.tasks.builtin.simulated import SIMULATED
from polebench.tasks.builtin.simulated.base import Values

ORACLES = {}
TIGHT = {"rtol": 1e-11, "atol": 1e-14}


def oracle(function):
    ORACLES[function.__name__.replace("_", "-")] = function
    return function


def slope(function, at, step=1e-6):
    return (function(at + step) - function(at - step)) / (2 * step)


def final_state(rates, start, duration):
    return integrate.solve_ivp(rates, (0, duration), start, method="DOP853", **TIGHT).y[:, -1]


@oracle
def spring_chain(x):
    stretch = np.eye(4) - np.eye(4, k=-1)
    stiffness = stretch.T @ np.diag([x.k1, x.k2, x.k3, x.k4]) @ stretch * (1 + 1j * x.loss)
    return abs(np.linalg.inv(stiffness - x.frequency**2 * np.diag([x.m1, x.m2, x.m3, x.m4]))[3, 3])


@oracle
def column(x):
    """Integrate the bending of the column from its middle, where the lever arm is longest."""
    curvature = x.stress / (x.modulus * x.gyration**2)
    end, _ = final_state(lambda _, arm: [arm[1], -curvature * arm[0]], [1, 0], x.length / 2)
    return x.stress * (1 + x.eccentricity / end * x.fibre_over_gyration / x.gyration)


@oracle
def crack_tip(x):
    """Sneddon's form, in polar coordinates about the centre and the two tips."""
    turn, a = Rotation.from_euler("z", -x.tilt), x.half_length
    along, across, _ = turn.apply([x.along - x.centre, x.across, 0])
    (r, t), (r1, t1), (r2, t2) = (
        (math.hypot(along - at, across), math.atan2(across, along - at)) for at in (0, a, -a)
    )
    second, angle = a**2 * across / (r1 * r2) ** 1.5, 1.5 * (t1 + t2)
    tension = r / math.sqrt(r1 * r2) * math.cos(t - (t1 + t2) / 2) + second * math.sin(angle)
    return tension + x.shear * second * math.cos(angle)


@oracle
def fatigue(x):
    """Find the life whose fatigue strength puts the load on Goodman's line."""

    def overload(log_life):
        share = x.endurance_ratio * x.finish + math.exp(-log_life / x.exponent)
        return x.amplitude / (share * x.strength) + x.mean / x.strength - 1

    return math.exp(optimize.brentq(overload, -10, 30))


@oracle
def gimbal(x):
    pitch = x.pitch + x.pitch_offset
    attitude = Rotation.from_euler("ZYX", [0, pitch, x.roll + x.roll_offset])

    def roll(time):
        matrix = (attitude * Rotation.from_rotvec(time * np.array([x.p, x.q, x.r]))).as_matrix()
        return math.atan(matrix[2, 1] / matrix[2, 2])

    return slope(roll, 0)


@oracle
def elbow(x):
    def joints(time):
        tip = complex(x.x + time * x.vx, x.y + time * x.vy)
        bend = math.acos((abs(tip) ** 2 - x.upper**2 - x.lower**2) / (2 * x.upper * x.lower))
        return np.array([np.angle(tip / (x.upper + x.lower * np.exp(1j * bend))), bend])

    return np.linalg.norm(slope(joints, 0))


@oracle
def mie(x):
    """Sum thirty orders, from SciPy's Bessel functions."""
    size, n = 2 * math.pi * x.medium * x.radius / x.wavelength, np.arange(1, 31)
    m = (x.index + x.dispersion / x.wavelength**2 + 1j * x.absorption) / x.medium

    def riccati(bessel, z):
        return np.array([z * bessel(n, z), bessel(n, z) + z * bessel(n, z, derivative=True)])

    inner, outer = riccati(special.spherical_jn, m * size), riccati(special.spherical_jn, size)
    wave = outer + 1j * riccati(special.spherical_yn, size)
    a, b = (
        (k * inner[0] * outer[1] - outer[0] * inner[1])
        / (k * inner[0] * wave[1] - wave[0] * inner[1])
        for k in (m, 1 / m)
    )
    return 2 / size**2 * np.sum((2 * n + 1) * (a + b).real)


@oracle
def etalon(x):
    """Add up the beams that leave after each round trip."""
    inside = math.asin(math.sin(x.angle) / x.index)
    trip = 4 * math.pi * x.index * x.thickness * math.cos(inside) / x.wavelength
    beams = (x.reflectance * np.exp(1j * (trip + 2 * x.mirror_phase))) ** np.arange(1000)
    return abs((1 - x.reflectance) * beams.sum()) ** 2


@oracle
def waveguide(x):
    across = sum((math.pi / (side - 2 * x.wall)) ** 2 for side in (x.width, x.height))
    delay = slope(lambda w: math.sqrt(x.permittivity * w**2 - across), 2 * math.pi * x.frequency)
    return x.feed_delay + delay


@oracle
def dipole(x):
    offset, k = np.array([x.x - x.x0, x.y - x.y0, x.z - x.z0]), x.wavenumber
    r = np.linalg.norm(offset)
    n, p = offset / r, np.array([math.sin(x.tilt), 0, math.cos(x.tilt)])
    far = k**2 * np.cross(np.cross(n, p), n) / r
    return np.linalg.norm(far + (3 * n * (n @ p) - p) * (1 / r**3 - 1j * k / r**2))


@oracle
def antenna(x):
    places = np.arange(int(x.elements)) - (int(x.elements) - 1) / 2
    phase = 2 * math.pi * x.spacing * math.sin(x.angle + x.tilt) + x.steering
    return np.exp(1j * phase * places).sum().real


@oracle
def stereo(x):
    """Intersect the two rays, from cameras one unit apart."""
    rays = [
        Rotation.from_euler("y", turn).apply([u + x.distortion * u * (u**2 + x.height**2), 0, 1])
        for u, turn in ((x.left, x.vergence), (x.right, x.misalignment - x.vergence))
    ]
    reach, _ = np.linalg.solve(np.column_stack([rays[0], -rays[1]])[::2], [1, 0])
    return reach * rays[0][2]


@oracle
def binary_lens(x):
    """Differentiate the lens equation, which maps an image's place to its source's."""

    def source(image):
        mapped = (1 - x.convergence) * image + x.shear * image * [1, -1]
        for mass, side in (x.mass, 1), (1 - x.mass, -1):
            offset = image - [side * x.separation / 2, 0]
            mapped -= mass * offset / (offset @ offset)
        return mapped

    image = np.array([x.x, x.y])
    return 1 / np.linalg.det([slope(lambda t, d=d: source(image + t * d), 0) for d in np.eye(2)])


@oracle
def kepler(x):
    """Integrate Newton's law from the periapsis."""
    nearest = x.axis * (1 - x.eccentricity)
    speed = math.sqrt(x.gravity * (2 / nearest - 1 / x.axis))
    u, v, du, dv = final_state(
        lambda _, s: [*s[2:], *(-x.gravity * s[:2] / np.hypot(*s[:2]) ** 3)],
        [nearest, 0, 0, speed],
        x.time - x.periapsis_time,
    )
    return (u * dv - v * du) / (u**2 + v**2)


@oracle
def square_well(x):
    """Integrate the radial wave at zero energy, and follow its tangent back to zero."""
    wave, rise = final_state(
        lambda _, u: [u[1], -2 * x.mass * x.depth * u[0]], [0, 1], x.radius - x.core
    )
    return x.radius - wave / rise


@oracle
def lattice(x):
    """Differentiate the share of the states that lie below the energy."""

    def share_below(energy):
        across = (np.arange(200_000) + 0.5) * math.pi / 200_000
        left = energy - x.site_energy + 2 * x.weak_hop * np.cos(across)
        return np.arccos(np.clip(-left / (2 * x.strong_hop * x.strain), -1, 1)).mean() / math.pi

    return slope(share_below, x.energy, 5e-4)


@oracle
def matrix_inverse(x):
    matrix = [[x.a11, x.a12, x.a13], [x.a12, x.a22, x.a23], [x.a13, x.a23, x.a33]]
    return np.linalg.inv(matrix - x.shift * np.eye(3))[0, 0]


@oracle
def real_gas(x):
    """Differentiate the Helmholtz energy, with Soave's constants as tables give them."""
    m, a, b = 0.480 + 1.574 * x.acentricity - 0.176 * x.acentricity**2, 0.427480234, 0.086640350

    def energy(t, v):
        attraction = a * (1 + m * (1 - mpmath.sqrt(t))) ** 2 / b * mpmath.log(1 + b / v)
        return -t * (mpmath.log(v - b) + x.ideal_capacity * mpmath.log(t)) - attraction

    state = x.temperature / x.critical_temperature, x.critical_density / (3 * x.density)
    tt, tv, vv = (mpmath.diff(energy, state, orders) for orders in ((2, 0), (1, 1), (0, 2)))
    return float(state[0] * (tv**2 / vv - tt))


@oracle
def titration(x):
    """The volume that gives a pH has a closed form. Invert it, and its slope."""

    def volume(ph):
        excess, ka = 10**-ph - 10 ** (ph - x.pkw), 10**-x.pka
        return x.volume * (x.acid * ka / (ka + 10**-ph) - excess) / (x.base + excess)

    highest = x.pkw + math.log10(0.99 * x.base)
    return 1 / slope(volume, optimize.brentq(lambda ph: volume(ph) - x.added, 2, highest))


@oracle
def reactor(x):
    """Start the reactor cold, and let it settle at two feed temperatures."""
    rise = x.heat / (1 + x.cooling * x.residence)

    def settled_rise(feed):
        def change(_, c):
            return x.rate * x.residence * (1 - c) * np.exp(feed + rise * c) - c

        return rise * final_state(change, [0], 1000)[0]

    return slope(settled_rise, x.activation * x.feed, 1e-4)


@oracle
def nozzle(x):
    """Add the effects of the taper and of friction, from the isentropic and the Fanno tables."""
    g = x.gamma

    def area(mach):
        temperature = 1 / (1 + (g - 1) / 2 * mach**2)
        density = x.pressure * temperature ** (1 / (g - 1))
        return x.flow / (density * mach * math.sqrt(g * temperature))

    def length_to_choke(mach):
        ratio = (g + 1) * mach**2 / (2 + (g - 1) * mach**2)
        return ((1 - mach**2) / mach**2 + (g + 1) / 2 * math.log(ratio)) / (2 * g * x.friction)

    mach = optimize.brentq(lambda mach: area(mach) - (x.area - x.blockage), 0.01, 1)
    return -x.taper / slope(area, mach) - 1 / slope(length_to_choke, mach)


@oracle
def borehole(x):
    """The usual form, in which a skin shrinks the radius that the aquifers see."""
    log = math.log(x.influence / (x.radius * math.exp(-x.skin)))
    upper, lower = x.upper_transmissivity, x.lower_transmissivity
    terms = 1 + 2 * x.length * upper / (log * x.radius**2 * x.conductivity) + upper / lower
    return 2 * math.pi * upper * (x.upper_head - x.lower_head) / (log * terms)


@oracle
def queue(x):
    """Jagers and van Doorn's integral for the probability of waiting."""
    rate = x.service * x.availability
    load = x.arrivals / rate
    integral, _ = integrate.quad(
        lambda t: t * math.exp((x.servers - 1) * math.log1p(t) - load * t), 0, np.inf
    )
    wait = 1 / (load * integral) / (x.servers * rate - x.arrivals)
    return wait * (x.arrival_variation**2 + x.variation**2) / 2


@oracle
def power_line(x):
    """Iterate Ohm's law for the complex voltage."""
    impedance = complex(x.resistance, x.reactance + x.source_reactance)

    def voltage(active):
        at_load, power = x.source, complex(active, x.reactive - x.compensation)
        for _ in range(2000):
            at_load = x.source - impedance * (power / at_load).conjugate()
        return abs(at_load)

    return -slope(voltage, x.active)


@oracle
def control_loop(x):
    lags = np.polymul([x.slow_lag, 1, 0], [x.fast_lag, 1])
    _, [loop] = signal.freqs([x.kd, x.kp, x.ki], lags, [x.frequency])
    return abs(1 / (1 + loop * np.exp(-1j * x.frequency * x.delay)))


@oracle
def epidemic(x):
    """Integrate the susceptible and the infectious shares to the end."""

    def never_infected(imported):
        def change(_, shares):
            new = x.contacts * shares[0] * shares[1]
            return [-new, new - (1 / x.days + x.isolation_rate) * shares[1]]

        return final_state(change, [1 - x.efficacy * x.vaccinated, imported], 5000)[0]

    return -slope(never_infected, x.imported, 1e-3 * x.imported)


@oracle
def option_gamma(x):
    """Differentiate the price of a call twice."""
    spread = x.volatility * math.sqrt(x.time)

    def price(spot):
        forward = spot * math.exp((x.rate - x.dividend) * x.time)
        above = stats.norm.cdf(
            math.log(forward / x.strike) / spread + np.array([1, -1]) * spread / 2
        )
        return math.exp(-x.rate * x.time) * (forward * above[0] - x.strike * above[1])

    return slope(lambda spot: slope(price, spot, 1e-4), x.spot, 1e-4)


@pytest.mark.parametrize("task", SIMULATED, ids=lambda task: task.name)
def test_an_equation_gives_the_independent_value(task):
    rng = np.random.default_rng(0)
    constants = {name: rng.uniform(*bounds) for name, bounds in task.constants.items()}
    columns = {name: rng.uniform(*bounds, 40) for name, bounds in task.inputs.items()}
    with np.errstate(all="ignore"):
        answers = task().equation(Values(**columns, **constants)).answer
    rows = np.flatnonzero(np.isfinite(answers))[:6]
    expected = [
        ORACLES[task.name](
            Values(**constants, **{name: each[row] for name, each in columns.items()})
        )
        for row in rows
    ]
    assert len(rows) == 6
    assert answers[rows] == pytest.approx(expected, rel=1e-5, abs=1e-7)
