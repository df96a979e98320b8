import json

import pytest

from decima8 import load_table
from decima8.costs.table import MAX_BYTES, CostTableError, bundled_table, targets

MINE = {"version": 1, "name": "mine", "source": "a bench at 25 °C", "sop_pj": 2}
#: SOP, MAC and AC picojoules, and whether they were read second-hand.
PUBLISHED = {
    "reference": (0.3, 0.3, 0.1, True),
    "loihi1": (23.6, None, 81, True),
    "spinnaker2": (450, None, 2190, True),
    "truenorth": (26, None, None, True),
    "odin": (12.7, None, None, False),
    "reckon": (5.3, None, None, False),
    **dict.fromkeys(["norse", "lava_loihi2", "speck", "xylo", "ecp5"], (None, None, None, False)),
}


def changed(**fields):
    return json.dumps(MINE | fields).encode()


def test_bundled_tables_hold_the_published_figures_and_no_others():
    assert targets() == sorted(PUBLISHED)
    for name, figures in PUBLISHED.items():
        table = bundled_table(name)
        assert (table.sop_pj, table.mac_pj, table.ac_pj, "second-hand" in table.source) == figures
        assert (table.name, table.step_ns, table.measured) == (name, None, False)
        assert table.one_bit_spikes == (table.sop_pj is not None and name != "reference")
        assert table.whole_chip == (name in ("truenorth", "odin"))


@pytest.mark.parametrize("name", ["loihi", "", "../tables/odin"])
def test_an_unknown_target_lists_the_known_ones(name):
    with pytest.raises(CostTableError, match=r"no target named .* ecp5, lava_loihi2, .*, xylo$"):
        bundled_table(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_saved_on_windows(encoding, tmp_path):
    (path := tmp_path / "mine.json").write_text(
        json.dumps(MINE, indent=1, ensure_ascii=False), encoding, newline="\r\n"
    )
    assert load_table(path).model_dump(exclude_unset=True) == MINE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(sop_pj=float("nan")), "sop_pj: .*, not NaN"),
        (changed(mac_pj=float("inf")), "mac_pj: .*, not Infinity"),
        (changed(mac_pj=1e300), "mac_pj: input should be less than"),
        (changed(ac_pj=-1), "ac_pj: input should be greater than or equal to 0, not -1"),
        (changed(step_ns="1,5"), 'step_ns: input should be a valid number, not "1,5"'),
        (changed(sop_pj=True), "sop_pj: input should be a valid number"),
        (changed(sop_nj=1), "sop_nj: unknown field"),
        (changed(source=" "), "source: string should have at least 1 character"),
        (changed(notes=[1]), "notes.0: "),
        (changed(version=2), "version: this decima8 reads version 1, not 2"),
        (changed(whole_chip=True, ac_pj=1), "ac_pj: a whole_chip figure already includes"),
        (changed(sop_pj=None, step_ns=1), "sop_pj: it can be null only"),
        (b"{}", "version: field required; name: field required; source: field required; sop_pj: field required"),
        (b'{"sop_pj": 1, "sop_pj": 2}', "sop_pj: given twice"),
        (b'{\n"sop_pj": 1,5}', "line 2, column 13: not JSON"),
        (b"", "line 1, column 1: not JSON"),
        (b"[]", "a cost table is one JSON object"),
        (b'{"source": "25 \xb0C"}', "not UTF-8"),
        (b"[" * 50_000, ".*not JSON"),
        (b" " * (MAX_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused(content, message, tmp_path):
    (path := tmp_path / "mine.json").write_bytes(content)
    with pytest.raises(CostTableError, match=f"mine.json: {message}"):
        load_table(path)
