"""A robot's tree of links and joints, in the same form for every file format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from polebench.errors import InputError, abridged, choices
from polebench.robots.joints import Vector

# Words that suggest a link as the tip, the strongest first.
_TIP_WORDS = ("tool", "tcp", "grasp", "end_effector", "ee_", "_ee", "flange", "foot", "tip")
_TIPS_LISTED = 8
_FINGER_WORDS = ("finger", "thumb", "knuckle", "jaw")
_FINGER_JOINTS = 4
"""The most joints that a finger has. Longer branches are limbs."""


@dataclass(frozen=True)
class Edge:
    """A joint as an edge of the tree, from its parent link to its child link."""

    name: str
    kind: str
    parent: str
    child: str
    place: str = ""
    """Its place in the file, such as "line 7", for errors."""

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"


class LinkTree:
    """Links that joints connect without loops. There may be several roots."""

    def __init__(self, links: Iterable[str], edges: Iterable[Edge]) -> None:
        self.edges = {edge.name: edge for edge in edges}
        self._above: dict[str, Edge] = {}
        self._below: dict[str, list[Edge]] = {link: [] for link in links}
        for edge in self.edges.values():
            if edge.child in self._above:
                raise InputError(
                    f"{edge.place}: link {edge.child!r} is the child of both "
                    f"{self._above[edge.child].name!r} and {edge.name!r}; "
                    "remove one to open the loop"
                )
            self._above[edge.child] = edge
            self._below[edge.parent].append(edge)
        self._roots = [link for link in self._below if link not in self._above]
        reached = self._depths(self._roots)
        if stray := [link for link in self._below if link not in reached]:
            edge = self._above[stray[0]]
            raise InputError(
                f"{edge.place}: joint {edge.name!r} is on or below a loop of links; "
                "remove a joint to open the loop"
            )

    def route(self, base: str | None, tip: str | None) -> tuple[str, str, list[Edge]]:
        """Return the base, the tip and the joints between them.

        By default the base is the root of the tree, and the tip is its only leaf.
        """
        for role, link in (("base", base), ("tip", tip)):
            if link is not None and link not in self._below:
                raise InputError(f"no link {link!r} for the {role}. {choices(link, self._below)}")
        if tip is None:
            tip = self._only_leaf(self._roots if base is None else [base])
        edges, link = [], tip
        while link != base and link in self._above:
            edges.append(self._above[link])
            link = edges[-1].parent
        if base not in (None, link):
            raise InputError(
                f"the tip {tip!r} is not below the base {base!r}; "
                f"choose a base on the way from {link!r} to the tip"
            )
        return link, tip, edges[::-1]

    @cached_property
    def hands(self) -> dict[str, str]:
        """For each link of a finger, the link that carries the finger.

        A branch counts as a finger if its name has a word such as "finger" or "jaw", or if it is
        one of several short branches at the end of an arm.
        """
        depths = self._depths(self._roots)
        lengths = dict.fromkeys(depths, 0)  # The most moving joints on a way down from a link.
        for link in reversed(depths):
            lengths[link] = max((e.moves + lengths[e.child] for e in self._below[link]), default=0)

        bodies = {root: root for root in self._roots}  # Links that are fixed together share one.
        short: dict[str, set[str]] = {link: set() for link in depths}
        edges = [edge for link in depths for edge in self._below[link]]
        for edge in edges:
            bodies[edge.child] = edge.child if edge.moves else bodies[edge.parent]
            arm = depths[edge.parent]
            if edge.moves and arm > 1 and lengths[edge.child] < min(arm, _FINGER_JOINTS):
                short[bodies[edge.parent]].add(edge.name)

        hands: dict[str, str] = {}
        for edge in edges:
            branches = short[bodies[edge.parent]]
            named = any(word in f"{edge.name} {edge.child}".casefold() for word in _FINGER_WORDS)
            if edge.parent in hands:
                hands[edge.child] = hands[edge.parent]
            elif edge.moves and (named or (edge.name in branches and len(branches) > 1)):
                hands[edge.child] = edge.parent
        return hands

    def _only_leaf(self, tops: list[str]) -> str:
        depths = self._depths(tops)
        leaves = [link for link in depths if not self._below[link]]
        if len(leaves) == 1:
            return leaves[0]
        # Where only fingers end the tree, the hand that carries them is the likelier tip.
        leaves += dict.fromkeys(
            self.hands[link] for link in leaves if self.hands.get(link) in depths
        )

        def likelihood(link: str) -> tuple[bool, bool, list[bool], int]:
            named = [word in link.casefold() for word in _TIP_WORDS]
            return depths[link] > 0, link not in self.hands, named, depths[link]

        leaves.sort(key=likelihood, reverse=True)
        listed = abridged([repr(leaf) for leaf in leaves], _TIPS_LISTED)
        raise InputError(
            f"{len(leaves)} links could be the tip; choose one with --tip. "
            f"Likeliest first: {listed}"
        )

    def _depths(self, tops: list[str]) -> dict[str, int]:
        """Count the moving joints from `tops` to each link at or below them. Parents are first."""
        depths, queue = dict.fromkeys(tops, 0), list(tops)
        for link in queue:
            for edge in self._below[link]:
                depths[edge.child] = depths[link] + edge.moves
                queue.append(edge.child)
        return depths


@dataclass(frozen=True)
class Mimic:
    """How a joint follows another: its value is `multiplier · leader's value + offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class JointGeometry:
    """One joint's origin, axis and limits, as its file gives them."""

    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    axis: Vector = (0.0, 0.0, 1.0)
    limits: tuple[float, float] = (0.0, 0.0)
    rest: float = 0.0
    """The joint's value at which the child is where `xyz` and `rpy` put it."""
    mimic: Mimic | None = None


@dataclass(frozen=True)
class Description:
    """A whole robot: its tree of links, and a way to read each joint."""

    name: str
    tree: LinkTree
    read_joint: Callable[[str], JointGeometry]
    """Reads a joint by name, on demand, so that errors in joints outside the chain do no harm."""
    warnings: Callable[[list[str]], list[str]]
    """Takes the links of a chain, and returns the warnings that apply to it."""
