import json

import pytest

from polebench.errors import InputError
from polebench.readers.peer import read_peer_dataset
from polebench.scoring.buckets import PROTOCOL_EDGES

SAMPLE = {"dx": 3, "dy": 4, "theta1": 1, "theta2": 2, "dtheta1": 5, "dtheta2": 6, "det_J": -0.5}
DLS = {"target_mode": "dls", "damping_factor": 0.02, "dq_clip": None}


@pytest.fixture
def read(tmp_path):
    def read(**changes):
        content = {"config": {"L1": 1, "L2": 0.5}, "samples": [SAMPLE | {"cond_J": "inf"}] * 10}
        (tmp_path / "a.json").write_text(json.dumps(content | changes))
        return read_peer_dataset(tmp_path / "a.json")

    return read


def test_each_field_lands_in_its_place(read):
    metadata = {"train_ratio": 0.79, "bucket_edges": [0, 0.1, 1, "inf"], "generation": DLS}
    peer = read(metadata=metadata)
    assert peer.joints.tolist() == [[1, 2]] * 10
    assert peer.displacements.tolist() == [[3, 4]] * 10
    assert peer.steps.tolist() == [[5, 6]] * 10
    assert peer.distance.tolist() == [0.5] * 10
    assert (peer.lengths, peer.edges, peer.train_count) == ((1, 0.5), (0.1, 1), 7)
    assert peer.damping == 0.02


def test_an_unstratified_file_has_no_split_or_edges(read):
    peer = read(metadata={})
    assert (peer.edges, peer.train_count) == (PROTOCOL_EDGES, 8)


@pytest.mark.parametrize("change", [{"target_mode": "inv"}, {"dq_clip": 1.0}])
def test_other_labels_have_no_damping(read, change):
    assert read(metadata={"generation": DLS | change}).damping is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples": None}, "not a ZeroProofML dataset"),
        ({"samples": []}, "0 of 0 samples"),
        ({"samples": [SAMPLE, SAMPLE | {"dy": "inf"}]}, r"samples\[1\]: dy is 'inf'"),
        ({"config": {"L1": 1}}, "L2 is missing"),
        ({"config": {"L1": 1, "L2": 0}}, "positive"),
        ({"metadata": {"train_ratio": 1}}, "10 of 10 samples"),
        ({"metadata": {"bucket_edges": [0, 2, 1]}}, "must ascend"),
    ],
)
def test_faults_are_named(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(**changes)
