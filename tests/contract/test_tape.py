import numpy as np
import pytest

import decima8
from tests.support import CONFORMANCE

FRAMES = [[0, 1, 2, 3, 4, 5, 6, 7], [15, 14, 13, 12, 11, 10, 9, 8]]
CSV = "0,1,2,3,4,5,6,7\n15,14,13,12,11,10,9,8\n"
HEADER = ",".join(f"lane{lane}" for lane in range(8)) + "\n"


def load(tmp_path, data, name="t.vsb", tape_format="auto"):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return decima8.load_tape(tmp_path / name, tape_format).tolist()


def test_both_binary_formats_are_recognised(tmp_path):
    assert load(tmp_path, bytes.fromhex("0001020304050607 0f0e0d0c0b0a0908")) == FRAMES
    assert load(tmp_path, bytes.fromhex("10325476 efcdab89")) == FRAMES


@pytest.mark.parametrize("tape_format", ["raw8", "packed4", "csv"])
def test_round_trip_in_chunks_and_with_a_limit(tmp_path, tape_format):
    frames = np.random.default_rng(1).integers(0, 16, (1000, 8))
    decima8.save_tape(frames, tmp_path / "t", tape_format)
    with decima8.Tape(tmp_path / "t", tape_format, limit=901) as tape:
        assert np.array_equal(np.concatenate(list(tape.chunks(100))), frames[:901])


@pytest.mark.parametrize(
    ("data", "tape_format", "words"),
    [
        (b"", "auto", "no frames"),
        (bytes(12), "auto", "--tape-format"),
        (bytes(12), "raw8", "not a whole number"),
        (bytes(803) + b"\x11" + bytes(4), "auto", "frame 100, lane 3.*--tape-format"),
        (bytes(803) + b"\x10" + bytes(4), "raw8", "frame 100, lane 3: level 16"),
        (CSV + "\n\n", "auto", "plain text"),
        ((CONFORMANCE / "ring-3x2.d8p").read_bytes(), "auto", "a bake, not a tape"),
    ],
    ids=range(7),
)
def test_a_doubtful_tape_is_refused_by_its_cause(tmp_path, data, tape_format, words):
    with pytest.raises(decima8.TapeError, match=words):
        load(tmp_path, data, tape_format=tape_format)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.strip(),
        "\ufeff" + HEADER.upper() + CSV,
        (HEADER + CSV).replace("\n", "\r\n"),
        (HEADER + CSV).replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", "  "),
        CSV.replace(",", " , "),
        "My tape, take 2\n\n" + HEADER + CSV.replace("\n", "\n,,,,,,,\n"),
        "# chords\n" + CSV.replace("\n", ",\n"),
        CSV.replace("15", '"15.0"'),
        "frame," + HEADER + "0,0,1,2,3,4,5,6,7\n1,15,14,13,12,11,10,9,8\n",
        "lane7,lane6,lane5,lane4,lane3,lane2,lane1,lane0,note\n7,6,5,4,3,2,1,0,a\n8,9,10,11,12,13,14,15,b\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    assert load(tmp_path, text, "T.CSV") == FRAMES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CSV + "1,2,3,16,5,6,7,8\n", "line 3, lane 3: '16'"),
        (CSV + "1,2,3,4.5,5,6,7,8\n", "line 3, lane 3: '4.5'"),
        ("#DIV/0!,2,3,4,5,6,7,8\n" + CSV, "line 1, lane 0: '#DIV/0!'"),
        (CSV + "#N/A,2,3,4,5,6,7,8\n", "line 3, lane 0: '#N/A'"),
        (CSV + "1,2,3\n", "line 3, lane 3: an empty cell"),
        (CSV + "1,2,3,4,5,6,7,8,9\n", "line 3 has more values"),
        ("1,2,3,4,5,6,7,8,9\n", "line 1 has 9 values"),
        (HEADER, "no frames"),
        (CSV.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_csv_names_its_line(tmp_path, text, words):
    with pytest.raises(decima8.TapeError, match=words):
        load(tmp_path, text, "t.csv")
