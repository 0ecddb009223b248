"""The flags that more than one command takes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes. Default: one per core, up to 8.")
]
Base = Annotated[
    str | None, Option(metavar="LINK", help="URDF: the first link. Default: the root.")
]
Tip = Annotated[str | None, Option(metavar="LINK", help="URDF: the last link.")]
Rows = Annotated[str | None, Option(metavar="x,y,...", help="Arm: task rows, of x,y,z,rx,ry,rz.")]
LengthScale = Annotated[float | None, Option(metavar="X", help="Arm: what lengths are divided by.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="Table: the decimal mark.")]
