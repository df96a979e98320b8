import json

import pytest

from decima8.costs.macros import read_ram_table
from decima8.costs.netlist import PowerError
from tests.costs.toy import cell, femto, netlist, price

#: 4 words of 3 bits. Its read ports are enabled, tied high and asynchronous, and its write port has two lanes.
RAM = netlist(
    cell(
        "$mem_v2",
        "core.store",
        {"SIZE": "100", "WIDTH": "11", "ABITS": 2, "RD_CLK_ENABLE": "011"},
        RD_EN=["read", "1", "1"],
        RD_ADDR=["0", "0", "0", "0", "a0", "a1"],
        WR_EN=["low", "low", "high"],
    )
)
WAVES = {"read": "110011000", "a0": "001100000", "a1": "000000111", "low": "111111000", "high": "000000110"}
ROW = {"read_pj_per_bit": 1, "write_pj_per_bit": 2}


def table(folder, **fields):
    (folder / "ram.json").write_text(json.dumps({"name": "mine", "source": "a guess", "rows": [ROW]} | fields))
    return read_ram_table(folder / "ram.json")


def test_accesses_at_the_default_price():
    result = price(RAM, WAVES)
    [ram] = result.rams
    assert ram.read_rules == ("enable", "every cycle", "address changes")
    assert (ram.reads, ram.writes, ram.bits_written) == (2 + 4 + 3, 3 + 1, 3 * 2 + 1)
    assert [result.total.macros_j, result.modules["core.store"].total_j] == femto([(27 + 7) * 10_000 / 64] * 2)
    assert result.unpriced["macro leakage"] == "the RAM table gives none for u0"
    assert "Second-hand" in json.loads(json.dumps(result.to_json()))["ram_table"]["source"]


def test_an_asynchronous_port_reads_once_a_cycle_at_most():
    assert price(RAM, WAVES | {"a0": "001100110", "a1": "110011001"}).rams[0].reads == 2 + 4 + 4


def test_the_smallest_row_that_fits_is_taken(tmp_path):
    rows = [ROW, ROW | {"max_bits": 11}, ROW | {"max_bits": 12, "leakage_nw_per_bit": 5}, ROW | {"max_bits": 13}]
    result = price(RAM, WAVES, ram_table=table(tmp_path, rows=rows))
    [ram] = result.rams
    assert [ram.read_j, ram.write_j, ram.leakage_j, result.total.total_j] == femto([27_000, 14_000, 60, 41_060])
    assert "macro leakage" not in result.unpriced


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"source": " "}, "source: String should have at least 1"),
        ({"rows": []}, "rows: .*at least 1"),
        ({"rows": [ROW | {"read_pj_per_bit": -1}]}, r"rows\.0\.read_pj_per_bit: .*greater than or equal to 0"),
        ({"rows": [ROW | {"read_pj_per_bit": float("inf")}]}, "finite"),
        ({"rows": [ROW | {"leakage": 1}]}, r"rows\.0\.leakage: Extra"),
        ({"rows": [ROW, ROW]}, "two rows have the same max_bits"),
        ({"rows": [ROW | {"max_bits": 11}]}, "no row for u0, which holds 12 bits"),
    ],
)
def test_bad_tables(tmp_path, fields, problem):
    with pytest.raises(PowerError, match=problem):
        price(RAM, WAVES, ram_table=table(tmp_path, **fields))
