from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polebench.errors import InputError
from polebench.schema.arrays import hash_arrays
from polebench.schema.study import TaskOptions
from polebench.scoring.buckets import bucket_of
from polebench.tasks.files.table import TableTask

LENS = Path(__file__).parents[2] / "examples" / "lens.csv"
TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"
needs_shared = pytest.mark.skipif(not TABLES.is_dir(), reason="../shared/data is absent")
PLAIN_ROWS = "".join(f"{x},{x * x}\n" for x in range(1, 21))


def load(path, **options):
    task = TableTask(path, TaskOptions(**options))
    return task, task.sample(0, np.random.default_rng(0))


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, **options):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return load(tmp_path / "a.csv", **{"target": "y", **options})

    return load_text


def test_the_lens_example_obeys_the_lens_equation():
    task, data = load(LENS, target="IMAGE_mm", bottom="inf", distance="defocus_mm", group="lens")
    (focal, subject), finite = data.inputs.T, ~data.bottom
    image = 1 / (1 / focal[finite] - 1 / subject[finite])
    np.testing.assert_allclose(data.targets[finite, 0], image, rtol=1e-5)
    np.testing.assert_allclose(data.side["signed_distance"], subject - focal, atol=1e-9)
    np.testing.assert_array_equal(data.bottom, data.distance == 0)
    assert set(bucket_of(data.distance, task.edges)) == set(range(5))
    assert (task.name, task.fixed_size, task.true_poles) == ("lens", 240, True)
    assert task.details()["inputs"] == ["focal_mm", "object_mm"]
    assert "examples" not in task.info().model_dump_json()


@pytest.mark.parametrize("split", ["random", "ordered"])
def test_groups_never_straddle_the_split(split):
    task, data = load(LENS, target="image_mm", bottom="inf", group="lens", split=split)
    parts = task.split(data, np.random.default_rng(1)).arrays().values()
    assert sorted(g for rows in parts for g in set(data.group[rows])) == list(range(10))


def test_group_labels_ignore_case_and_spacing(load_text):
    labels = ["Lot A", "lot\xa0a", "1_1", "11"] * 5
    rows = (f"{row},{label}\n" for row, label in zip(PLAIN_ROWS.split(), labels, strict=True))
    _, data = load_text("x,y,g\n" + "".join(rows), group="g")
    assert data.group.tolist() == [0, 0, 1, 2] * 5


def test_an_ordered_split_tests_on_the_last_rows(load_text):
    task, data = load_text("x,y\n" + PLAIN_ROWS, split="ordered")
    assert task.split(data, np.random.default_rng(0)).test.tolist() == [16, 17, 18, 19]


def test_without_a_distance_the_largest_targets_are_b0(load_text):
    task, data = load_text("x,y\n" + PLAIN_ROWS.replace(",400", ",-400"))
    assert bucket_of(data.distance, task.edges).tolist() == [4] * 10 + [3] * 5 + [2] * 3 + [1, 0]
    assert data.distance.min() > 0
    assert "quantile" in task.distance_name
    assert not task.true_poles
    assert any("With 20 rows, about 4" in note for note in task.notes)


def test_spellings_of_bottom(load_text):
    cells = ["inf", "-Inf", "> 100", "<1", "na", "", "-999.0"]
    text = "x,y\n" + "".join(f"0,{cell}\n" for cell in cells) + PLAIN_ROWS
    _, data = load_text(text, bottom=["inf,NA", ">100", "<1", "empty", "-999"])
    assert data.bottom.tolist() == [True] * 7 + [False] * 20
    assert data.direction[:8, 0].tolist() == [1, -1, 1, -1, 0, 0, 0, 0]
    assert data.signed[:8].tolist() == [True] * 4 + [False] * 4


def test_a_decimal_comma_in_bottom_is_not_a_list(load_text):
    _, data = load_text("x;y\n0;-9,4\n" + PLAIN_ROWS.replace(",", ";"), bottom="-9,4")
    assert np.flatnonzero(data.bottom).tolist() == [0]


def test_every_format_gives_the_same_study(tmp_path):
    columns = {"x": np.arange(30) / 8, "y": np.arange(30.0) ** 2}
    rows = "".join(f"{x};{y}\r\n".replace(".", ",") for x, y in zip(*columns.values(), strict=True))
    (tmp_path / "a.csv").write_bytes(f"Bench 3\r\n\r\nX;Y\r\n{rows}".encode("utf-16"))
    np.savez(tmp_path / "a.npz", **columns)
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    loaded = [load(path, target="y") for path in tmp_path.iterdir()]
    assert len({(hash_arrays(data.arrays()), *task.notes) for task, data in loaded}) == 1


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("", {"target": None}, "--target, from: x, y"),
        ("", {"target": "yy"}, "no column 'yy' for --target. Did you mean 'y'"),
        ("", {"inputs": "x,y"}, "'y' is a target"),
        ("", {"distance": "x"}, "no column left"),
        ("", {"distance": "x,y"}, "takes one column"),
        ("", {"edges": [0.5, 0.1]}, "must ascend"),
        ("", {"bottom": ",".join(str(x * x) for x in range(12))}, "9 rows with a finite target"),
        ("1,NA", {}, "row 22, column 'y': 'NA' .* --bottom NA"),
        ("1,-inf", {}, "--bottom inf"),
        ("1,>100", {"bottom": "inf"}, "--bottom '>100'"),
        ("1,", {}, "an empty cell .* --bottom empty"),
        ("oops,1", {}, "row 22, column 'x': 'oops' .* --inputs"),
        (",1", {}, "row 22, column 'x': an empty cell .* --drop-missing"),
        ("1,2.5", {"decimal": ","}, "does not fit the decimal mark"),
        ("1e300,1", {}, "too large"),
    ],
)
def test_errors_name_the_cure(load_text, row, options, message):
    with pytest.raises(InputError, match=message):
        load_text(f"x,y\n{PLAIN_ROWS}{row}\n", **options)


def test_only_a_shuffled_time_series_is_said_to_leak(load_text):
    def leaks(times, **options):
        task, _ = load_text("t,y\n" + "".join(f"{t},{np.sin(t)}\n" for t in times), **options)
        return any("--split ordered" in note for note in task.notes)

    times = np.linspace(0, 10, 200)
    assert leaks(times)
    assert not leaks(times, split="ordered")
    assert not leaks(np.random.default_rng(0).permutation(times))


@needs_shared
@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("thurber", "y", 37),
        ("hahn1", "y", 236),
        ("kirby2", "y", 151),
        ("ryegrass", "rootl", 24),
        ("tiago_arm", "- arm_2_joint_effort", 4011),
    ],
)
def test_public_tables_match_numpy(name, target, rows):
    path = TABLES / f"{name}.csv"
    task, data = load(path, target=target)
    expected = np.loadtxt(path, delimiter=",", skiprows=1)
    index = path.read_text().splitlines()[0].split(",").index(target)
    assert task.fixed_size == rows
    np.testing.assert_array_equal(data.targets[:, 0], expected[:, index])
    np.testing.assert_array_equal(data.inputs, np.delete(expected, index, axis=1))


@needs_shared
def test_a_robot_log_is_said_to_leak():
    task, _ = load(TABLES / "tiago_arm.csv", target="- arm_2_joint_effort")
    assert any("--split ordered" in note for note in task.notes)
