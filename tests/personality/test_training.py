import numpy as np
import pytest

import decima8
from decima8 import InputError
from decima8.personality.layout import slots
from tests.support import DIGITS, cli, digits


def sequences(length, classes=3, count=300, noise=2):
    rng = np.random.default_rng(length)
    labels = rng.integers(classes, size=count)
    levels = rng.integers(1, 16, (classes, length, 8))[labels] + noise * rng.standard_normal((count, length, 8))
    return np.rint(levels).clip(0, 15).astype(int), labels


@pytest.mark.parametrize(("length", "grid"), [(1, (4, 2)), (5, (11, 3)), (20, (9, 9))])
def test_any_length_that_the_grid_allows(length, grid):
    samples, labels = sequences(length)
    trained = decima8.train(samples, 100 * labels + 7, *grid, steps=400)
    assert (trained.held_out, trained.fitted_on) == (45, 255)
    assert trained.accuracy > 0.95
    assert set(decima8.classify(trained.bake, samples)) - {-1} == {7, 107, 207}
    assert not [each for each in decima8.lint(trained.bake) if each.kind == "warning"]


def test_silent_frames_within_a_sample():
    samples, labels = sequences(6)
    samples[:, :-1] *= np.random.default_rng(1).random((300, 5, 1)) < 0.7
    assert decima8.train(samples, labels, 24, 6, steps=600).accuracy > 0.9


def test_held_out_samples_are_not_fitted_on():
    samples, labels = sequences(2)
    first, second = (
        decima8.train(samples, labels, 6, 2, hold_out=(samples, each), steps=200) for each in (labels, (labels + 1) % 3)
    )
    assert first.bake == second.bake
    assert first.accuracy > 0.95 > 0.05 > second.accuracy


@pytest.mark.parametrize("length", range(1, 36))
def test_slots_are_paths_that_share_no_tile_and_keep_their_order(length):
    tiles = slots(7, 5, length)
    y, x = np.divmod(tiles, 7)
    assert len(np.unique(tiles)) == tiles.size > 0
    assert (abs(np.diff(x)) + np.diff(y) == 1).all()
    assert (np.diff(tiles, axis=0) > 0).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y[1:], 8, 8), "300 samples of 4 frames, but 299 labels"),
        (lambda x, y: (x, y, 2, 4), "each of the 3 classes needs a relay of 4 tiles, but 2x4 holds 2"),
        (lambda x, y: (x, 0 * y, 8, 8), "the labels have 1"),
        (lambda x, y: (x + 1, y, 8, 8), "levels are integers from 0 to 15"),
        (lambda x, y: (x * [[1], [1], [1], [0]], y, 8, 8), "end in a silent frame"),
        (lambda x, y: (x[:3], y[:3], 8, 8), "too few to hold out"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        decima8.train(*change(*sequences(4)))


@pytest.mark.parametrize(
    "text",
    [
        "3\n0\n12\n",
        "\ufeffMy labels, 2027\r\nlabel\r\n\r\n3\r\n0\r\n12",
        "3, 0, 12",
        "# from numpy\n3.000e+00\n0.000e+00\n1.200e+01\n",
        '"3";\n"0";\n;\n"12";\n',
        ",0\n0,3\n1,0\n2,12\n",
        "file\tCLASS\tweight\na.wav\t3\t1\nb.wav\t0\t1\nc.wav\t12\t2\n",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "labels").write_bytes(text.encode())
    assert decima8.load_labels(tmp_path / "labels").tolist() == [3, 0, 12]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\ncat\n2\n", "line 2: 'cat' is not a whole number"),
        ("1\n#N/A\n2\n", "line 2: '#N/A' is not"),
        ("1\n-1\n", "line 2: '-1' is not a whole number"),
        ("cat\ndog\n", "no labels were found"),
        ("5,1\n7,2\n", "line 1 has 2 values"),
        ("id,label\n0,1\n1,\n", "line 3: an empty cell"),
    ],
)
def test_doubtful_labels_are_refused_by_their_cause(tmp_path, text, message):
    (tmp_path / "labels").write_text(text)
    with pytest.raises(InputError, match=message):
        decima8.load_labels(tmp_path / "labels")


@pytest.mark.parametrize(
    ("width", "height", "goal"), [(32, 8, 510), pytest.param(128, 32, 572, marks=pytest.mark.long)]
)
def test_the_digits(tmp_path, width, height, goal):
    files = "--tape", DIGITS / "digits-train.vsb", "--labels", DIGITS / "digits-train.labels"
    done = cli("train", *files, "--frames-per-sample", 8, "--width", width, "--height", height, "--out", tmp_path / "b")
    assert "on 1019 samples" in done.stdout
    images, labels = digits()
    assert (decima8.classify(decima8.load_bake(tmp_path / "b"), images) == labels).sum() >= goal
