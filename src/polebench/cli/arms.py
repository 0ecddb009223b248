"""The command-line flags for robots."""

from polebench.cli.flags import flag, together

reading_flags = together(
    flag("--base", "LINK", "Robot file: the first link. Default: the root."),
    flag("--tip", "LINK", "Robot file: the last link, or an MJCF site."),
    flag("--xacro-arg", "NAME=VALUE", "Xacro: an argument; repeatable.", multiple=True),
    flag("--lock", "JOINT=VALUE", "Robot file: hold a joint still; repeatable.", multiple=True),
    flag("--joint-range", "JOINT=LOW,HIGH", "Robot file: set limits; repeatable.", multiple=True),
    flag("--length-unit", "m|mm", "Robot file: its unit. Default: m, or mm if over 100 long."),
    flag("--rows", "x,y,...", "Arm: the tip's coordinates to control, from x,y,z,rx,ry,rz."),
    flag("--length-scale", "X", "Arm: the length that all others are divided by.", float),
)
study_flags = together(
    flag("--labels", "damped|exact", "Arm: the joint steps to learn. Default: damped."),
    flag("--damping", "X", "Arm: the damping λ of damped labels. Default: 0.01.", float),
    flag("--path", "FILE", "Arm: your own waypoints to follow, in joint values or tip poses."),
    flag("--start", "q1,q2,...", "Arm: the joint values at which a path of tip poses starts."),
    flag("--tolerance-mm", "X", "Arm: the allowed position error on a path. Default: 2.", float),
    flag("--tolerance-deg", "X", "Arm: the allowed rotation error on a path. Default: 1.", float),
    flag("--latency-budget-ms", "X", "Arm: the time that one step may take.", float),
)
