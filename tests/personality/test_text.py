import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decima8
from decima8 import Builder, InputError, Route
from decima8.personality.builder import spread
from decima8.testbench.stimulus import random_bake
from tests.support import CONFORMANCE, ROOT, cli

RISING = ROOT / "examples/relay/rising.toml"
GRID = "width = 3\nheight = 2\n"


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 4))
def test_any_bake_comes_back_whole(seed, width, height):
    bake = random_bake(np.random.default_rng(seed), width, height)
    assert decima8.bake_from_text(decima8.bake_to_text(bake)) == bake


def test_inspect_and_bake_give_the_same_bytes(tmp_path):
    original = CONFORMANCE / "double-8x8.d8p"
    assert cli("inspect", original, "--out", tmp_path / "b.toml").returncode == 0
    assert cli("bake", tmp_path / "b.toml", "--out", tmp_path / "b.d8p").returncode == 0
    assert (tmp_path / "b.d8p").read_bytes() == original.read_bytes()
    assert "# flash:      two ticks, reading out the bus\n" in (tmp_path / "b.toml").read_text()


def test_the_text_and_the_builder_agree_and_the_bake_does_what_it_says():
    builder = Builder(3, 1, bake_id=1).fill(lo=8, hi=32767, domain=1)
    for x in range(3):
        builder.tile(x, 0, column_sums=np.eye(8, dtype=int)[x])
    builder.tile(0, 0, routing=Route.BUS_R).tile(2, 0, routing=Route.BUS_W, domain=0, pattern=1)
    bake = builder.link((0, 0), (1, 0), (2, 0)).build()
    assert bake == decima8.load_bake_text(RISING) == Builder.of(bake).build()
    sweep = 8 * np.eye(3, 8, dtype=int)
    assert decima8.classify(bake, [sweep, sweep[::-1]]).tolist() == [0, -1]


def test_every_column_sum_can_be_spread():
    sums = np.arange(-56, 57)[:, None].repeat(8, axis=1)
    assert (spread(sums).sum(axis=1) == sums).all()
    assert abs(spread(sums)).max() == 7


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        str.upper,
        str.lower,
        lambda text: text.replace('["BUS_R", "E"]', '"bus_r | e"').replace("column_sums", "column-sums"),
    ],
)
def test_a_file_as_people_type_it(tmp_path, retype):
    (tmp_path / "b.toml").write_bytes(retype(RISING.read_text()).encode())
    assert decima8.load_bake_text(tmp_path / "b.toml") == decima8.load_bake_text(RISING)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("decay = 40000", "tile 5 (x=2, y=1): decay is 40000, outside 0..32767"),
        ("lo = 2\nhi = 1", "tile 5 (x=2, y=1): lo 2 is above hi 1"),
        ("lo = 1.5", "tile 5 (x=2, y=1): lo must be a whole number, not 1.5"),
        ("domain = true", "domain must be a whole number, not True"),
        (f"hi = {10**30}", f"hi is {10**30}, outside"),
        ("prioirty = 1", "tile 5 (x=2, y=1): there is no 'prioirty'; did you mean priority?"),
        ("lo = 0\nLO = 0", "the tile at (2, 1): lo is given twice"),
        ('routing = ["UP"]', "the tile at (2, 1): routing: there is no 'UP'"),
        ("reset_mask = [16]", "the tile at (2, 1): reset_mask lists domains, from 0 to 15"),
        (f"weights = {[[0] * 8] * 7 + [[0, 0, -8, 0, 0, 0, 0, 0]]}", "weights[7][2] is -8, outside -7..7"),
        (f"weights = {[[0] * 8] * 7 + [[0]]}", "weights must be 8 rows of 8 whole numbers"),
        (f"weights = {[[0] * 8] * 8}\ncolumn_sums = {[0] * 8}", "give weights or column_sums, not both"),
        ("[[tile]]\nat = [2, 1]", "the tile at (2, 1) is given twice, as [[tile]] number 1 and number 2"),
        ("[[tile]]\nat = [3, 0]", "the tile at (3, 0): x is 3, outside 0..2"),
        ("[[tile]]\nlo = 1", "[[tile]] number 2 needs at = [x, y]"),
        ("lo = ", "this is not TOML: Invalid value (at line 5"),
    ],
)
def test_an_error_names_the_tile_and_the_field(fields, message):
    with pytest.raises(InputError) as raised:
        decima8.bake_from_text(f"{GRID}[[tile]]\nat = [2, 1]\n{fields}\n")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width = 1", "height is missing"),
        (GRID + "format = 2", "only format 1 is known"),
        (GRID + "readout_mode = 2", "readout_mode is 2, outside 0..1"),
        (GRID + "[tile]\nat = [0, 0]", "two pairs of brackets"),
        ("width = 70000\nheight = 70000", "a grid holds 1 to 65535 tiles"),
    ],
)
def test_an_error_in_the_settings(text, message):
    with pytest.raises(InputError, match=message):
        decima8.bake_from_text(text)


def test_a_refused_call_leaves_the_builder_as_it_was():
    builder = Builder(3, 1)
    with pytest.raises(InputError, match=r"\(0, 0\) is not its neighbour"):
        builder.link((1, 0), (2, 0), (0, 0))
    with pytest.raises(InputError, match="domain is 16"):
        builder.tile(0, 0, hi=5, domain=16)
    assert builder.build() == decima8.Bake.build(3, 1)
