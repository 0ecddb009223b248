"""The versions of the format that the oldest scikit-rf we allow has to read."""

import pytest

from polebench.readers.touchstone import read_touchstone

SWEEP = """[Version] {version}
# GHz S RI R 50
[Number of Ports] 2
[Two-Port Data Order] 21_12
[Number of Frequencies] 1
[Network Data]
1 0.1 0 2 0 0.01 0 0.4 0
[End]
"""


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_version_2_is_read(tmp_path, version):
    (tmp_path / "a.ts").write_text(SWEEP.format(version=version))
    assert read_touchstone(tmp_path / "a.ts").scattering.tolist() == [[[0.1, 0.01], [2, 0.4]]]
