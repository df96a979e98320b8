import gzip
import hashlib

import numpy as np
import pytest

from decima8.costs.liberty import LibertyError, read_library
from decima8.costs.logic import Expression
from decima8.costs.netlist import PowerError
from tests.costs.toy import TOY, femto


def edited(folder, old, new):
    assert old in TOY.read_text()
    (folder / "edited.lib").write_text(TOY.read_text().replace(old, new, 1))
    return folder / "edited.lib"


def test_cells_and_pins():
    library = read_library(TOY)
    assert (library.name, library.voltage) == ("toy", 2)
    assert [(cell.name, cell.area, cell.dont_use) for cell in library.cells.values()] == [
        ("INV", 1.5, False),
        ("NAND", 2, False),
        ("DFF", 0, False),
        ("TBUF", 0, True),
    ]
    assert [
        (pin.name, pin.direction, pin.function, pin.three_state) for pin in library.cells["TBUF"].pins.values()
    ] == [
        ("A", "input", None, None),
        ("EN", "input", None, None),
        ("Y", "output", "A", "!EN"),
    ]
    assert [pin.name for pin in library.cells["DFF"].pins.values() if pin.clock] == ["CK"]
    pin = library.cells["NAND"].pins["B"]
    assert [pin.capacitance, pin.rise_capacitance, pin.fall_capacitance] == femto([1, 1, 0.5])


def test_tables_are_linear_between_and_beyond_their_points():
    rise, fall = read_library(TOY).cells["INV"].pins["Y"].internal_power[0].energy
    point = np.array([0, 50, 200]) * 1e-12, np.array([0, 5, 30]) * 1e-15
    assert rise.at(*point) == femto([4, 14, 54])
    assert fall.at(*point) == femto([1, 1, 1])
    assert rise.exceeded(*point).tolist() == [False, False, True]


def test_units_and_operating_conditions(tmp_path):
    header = """voltage_unit : "100mV"; capacitive_load_unit (0.1, pf); nom_voltage : 20; // Two volts.
        operating_conditions (hot) { voltage : 15; } default_operating_conditions : hot;"""
    library = read_library(edited(tmp_path, "nom_voltage : 2;", header))
    assert library.voltage == pytest.approx(1.5)
    assert library.cells["INV"].pins["A"].capacitance == femto(200)
    assert library.cells["DFF"].pins["Q"].internal_power[0].energy[0].values == femto(7 * 100 * 0.1**2)


def test_gzip_and_windows_line_ends(tmp_path):
    text = b"\xef\xbb\xbf" + TOY.read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "any.name").write_bytes(gzip.compress(text))
    library = read_library(tmp_path / "any.name")
    assert (library.text, library.sha256) == (text, hashlib.sha256(text).hexdigest())
    assert library.cells["NAND"].area == 2


def test_unreadable_files(tmp_path):
    packed = gzip.compress(bytes(10_000))
    (tmp_path / "bomb.gz").write_bytes(packed)
    (tmp_path / "cut.gz").write_bytes(packed[:-9])
    (tmp_path / "empty").touch()
    problems = {"bomb.gz": "limit of 9,999 bytes", "absent": "No such file", "empty": "0 library groups"}
    for name, problem in problems.items():
        with pytest.raises(LibertyError, match=problem):
            read_library(tmp_path / name, limit=9999)
    with pytest.raises(LibertyError, match="damaged gzip"):
        read_library(tmp_path / "cut.gz")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("area : 1.5", "area 1.5", "line 26: not Liberty syntax: 'area 1.5;'"),
        ("area : 1.5", "area : big", r"line 25: cell \(INV\): area: .*'big'"),
        ("area : 1.5", "area : nan", "area is not finite"),
        ("cell (INV) {", "cell (INV) { pin (B) {", "the file ends before this group does"),
        ('"4, 14", "14, 24"', '"4, 14"', "line 43: .* 2 values, and its indices need 4"),
        ('index_1 ("0, 10")', 'index_1 ("10, 10")', "index_1 must be a list of rising numbers"),
        ("rise_power (energy)", "rise_power (slew)", "no power_lut_template of that name"),
        ('"1ps"', '"1 fortnight"', "time_unit '1 fortnight' is not a unit"),
        ("capacitive_load_unit (1, ff);", "", "capacitive_load_unit is missing"),
        ("nom_voltage : 2;", "include_file (more.lib);", "line 6: include_file is not supported"),
    ],
)
def test_faults_are_named(tmp_path, old, new, problem):
    with pytest.raises(LibertyError, match=rf"edited\.lib: .*{problem}"):
        read_library(edited(tmp_path, old, new))


@pytest.mark.parametrize(
    ("text", "chance"),
    [("A B + C", 0.28), ("A * (B | C)", 0.18), ("A ^ B & C", 0.1), ("(A+B)' + 0", 0.4), ("A & !A", 0), ("1", 1)],
)
def test_the_chance_of_an_expression(text, chance):
    high = {"A": 0.5, "B": 0.2, "C": 0.2}
    assert Expression(text).chance(high.get) == pytest.approx([chance])


@pytest.mark.parametrize("text", ["", "A +", "(A", "A)", "A % B"])
def test_malformed_expressions(text):
    with pytest.raises(PowerError, match="is malformed"):
        Expression(text)
