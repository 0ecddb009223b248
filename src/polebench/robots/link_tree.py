"""The tree that a URDF's joints make of its links, and the way through it from base to tip."""

from polebench.errors import InputError, choices
from polebench.robots.xml_tree import Element

_TIP_WORDS = ("tool", "tcp", "end_effector", "ee_", "_ee", "flange", "foot", "tip")  # Best first.
_TIPS_LISTED = 8


class LinkTree:
    """Only `<link>` and `<joint>` directly under `<robot>` count; transmissions name joints too."""

    def __init__(self, robot: Element) -> None:
        self.links = _by_name(robot, "link")
        self.joints = _by_name(robot, "joint")
        self._above: dict[str, tuple[str, str]] = {}  # link → (its joint, the parent link)
        self._below: dict[str, list[str]] = {link: [] for link in self.links}
        if not self.joints:
            raise InputError(f"line {robot.line}: <robot> has no <joint>; give a complete URDF")
        for name, joint in self.joints.items():
            parent, child = self._end(name, "parent"), self._end(name, "child")
            if child in self._above:
                raise InputError(
                    f"line {joint.line}: link {child!r} is the child of both "
                    f"{self._above[child][0]!r} and {name!r}; remove one to open the loop"
                )
            self._above[child] = name, parent
            self._below[parent].append(child)
        self._roots = [link for link in self.links if link not in self._above]
        reached = self._depths(self._roots)
        if stray := [link for link in self.links if link not in reached]:
            name = self._above[stray[0]][0]
            raise InputError(
                f"line {self.joints[name].line}: joint {name!r} is on or below a loop of links; "
                "remove a joint to open the loop"
            )

    def route(self, base: str | None, tip: str | None) -> tuple[str, str, list[str]]:
        """The base, the tip and the joints between. They default to the root and its only leaf."""
        for role, link in (("base", base), ("tip", tip)):
            if link is not None and link not in self.links:
                raise InputError(f"no link {link!r} for the {role}. {choices(link, self.links)}")
        if tip is None:
            tip = self._only_leaf(self._roots if base is None else [base])
        joints, link = [], tip
        while link != base and link in self._above:
            joint, link = self._above[link]
            joints.append(joint)
        if base not in (None, link):
            raise InputError(
                f"the tip {tip!r} is not below the base {base!r}; "
                f"choose a base on the way from {link!r} to the tip"
            )
        return link, tip, joints[::-1]

    def _only_leaf(self, tops: list[str]) -> str:
        depths = self._depths(tops)
        leaves = [link for link in depths if not self._below[link]]
        if len(leaves) == 1:
            return leaves[0]

        def likelihood(link: str) -> tuple[bool, list[bool], int]:
            named = [word in link.casefold() for word in _TIP_WORDS]
            return depths[link] > 0, named, depths[link]

        leaves.sort(key=likelihood, reverse=True)
        listed = ", ".join(map(repr, leaves[:_TIPS_LISTED]))
        raise InputError(
            f"{len(leaves)} links could be the tip; choose one with --tip. Likeliest first: "
            + listed
            + (", …" if len(leaves) > _TIPS_LISTED else "")
        )

    def _depths(self, tops: list[str]) -> dict[str, int]:
        """For each link at or below `tops`, the number of moving joints on the way to it."""
        depths, queue = dict.fromkeys(tops, 0), list(tops)
        for link in queue:
            for child in self._below[link]:
                moves = self.joints[self._above[child][0]].attributes.get("type") != "fixed"
                depths[child] = depths[link] + moves
                queue.append(child)
        return depths

    def _end(self, name: str, role: str) -> str:
        """The parent or the child link of a joint."""
        place = f"line {self.joints[name].line}: joint {name!r}"
        ends = [end.attributes.get("link") for end in self.joints[name].find_all(role)]
        if len(ends) != 1 or ends[0] is None:
            raise InputError(f'{place} needs exactly one <{role} link="…"/>')
        if ends[0] not in self.links:
            raise InputError(
                f"{place} has {role} {ends[0]!r}, which is no <link>; declare it or correct it"
            )
        return ends[0]


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in robot.find_all(tag):
        name = element.attributes.get("name", "")
        if not name or not name.isprintable():
            raise InputError(f"line {element.line}: a <{tag}> has no printable name; give it one")
        if name in named:
            raise InputError(
                f"line {element.line}: {tag} {name!r} is already on line {named[name].line}; "
                "rename or remove one"
            )
        named[name] = element
    return named
