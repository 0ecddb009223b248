"""The simulated tasks of `poles-2`, by field. This is the one place that lists them."""

from polebench.tasks.builtin.simulated import fluids, fundamental, mechanics, systems, waves
from polebench.tasks.builtin.simulated.base import SimulatedTask

SIMULATED: tuple[type[SimulatedTask], ...] = (
    *(mechanics.SpringChain, mechanics.Column, mechanics.CrackTip, mechanics.Fatigue),
    *(mechanics.Gimbal, mechanics.Elbow),
    *(waves.Mie, waves.Etalon, waves.Waveguide, waves.Dipole, waves.Antenna, waves.Stereo),
    *(fundamental.BinaryLens, fundamental.Kepler, fundamental.SquareWell, fundamental.Lattice),
    fundamental.MatrixInverse,
    *(fluids.RealGas, fluids.Titration, fluids.Reactor, fluids.Nozzle, fluids.Borehole),
    *(systems.Queue, systems.PowerLine, systems.ControlLoop, systems.Epidemic, systems.OptionGamma),
)
