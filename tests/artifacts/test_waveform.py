import io
import os
import threading
from itertools import cycle, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decima8.artifacts.signals import STATES
from decima8.artifacts.waveform import WaveformError, read_vcd
from decima8.host import process, tools

HEAD = """$date today $end $timescale 1ps $end
$scope module top $end
$var wire 1 ! go $end
$var wire 1 " a $end
$var wire 3 # v [2:0] $end
$upscope $end
$enddefinitions $end
"""


class Trickle:
    """A stream that cannot seek, and gives few bytes at a time."""

    def __init__(self, text, sizes):
        self._file, self._sizes = io.BytesIO(text.encode()), cycle(sizes)

    def read(self, size):
        return self._file.read(min(size, next(self._sizes)))


def read(text, **options):
    return read_vcd(io.BytesIO(text.encode()), ticks_per_cycle=10, **options)


def summary(counts):
    """Each name's residencies, and the transitions that it made."""
    return {
        name: (times.tolist(), {STATES[a] + STATES[b]: changes[a, b] for a, b in np.argwhere(changes)})
        for name, times, changes in zip(counts.names, counts.residency, counts.transitions, strict=True)
    }


def test_the_window_starts_after_its_rise_and_includes_its_fall():
    body = '#0 0! 0" #5 1" #10 0" 1! #13 1" z" #15 z" #17 0" z" #30 0! 1" #40 0"\n'
    counts = read(HEAD + body, names=["top.a", "top.v[1]", "top.go"], window="top.go")
    assert summary(counts) == {
        "top.a": ([3, 0, 0, 17], {"0Z": 1, "Z1": 1}),
        "top.v[1]": ([0, 0, 20, 0], {}),
        "top.go": ([0, 20, 0, 0], {"10": 1}),
    }
    assert counts.cycles == 2


def test_names():
    text = r"""$scope module t $end $scope begin \g[0] $end
    $var wire 1 ! \a.b$c[3] $end $var wire 2 " \w[1:0] [4:5] $end $upscope $end
    $var wire 2 " n[0:-1] $end $var reg 2 # mem[7] [1:0] $end $var integer 2 # bare $end
    $var wire 1 $ one [3] $end $var wire 1 $end \one[3] $end $var real 64 % r $end $var event 1 & e $end
    $upscope $end $enddefinitions $end #0 1! b1 " bz # 0$ 1$end r1.5 % 1& #1
    """
    states = {name: STATES[times.index(1)] for name, (times, _) in summary(read(text)).items()}
    assert states == {
        "t.g[0].a.b$c[3]": "1",
        "t.g[0].w[1:0][4]": "0",
        "t.g[0].w[1:0][5]": "1",
        "t.n[0]": "0",
        "t.n[-1]": "1",
        "t.mem[7][1]": "Z",
        "t.mem[7][0]": "Z",
        "t.bare[1]": "Z",
        "t.bare[0]": "Z",
        "t.one[3]": "0",
        r"t.\one[3]": "1",
    }
    for name, state in states.items():
        assert read(text, names=[name]).residency[0, STATES.index(state)] == 1


@st.composite
def waveforms(draw):
    """Id codes with their widths, and the values written at each stamp."""
    code = st.text([chr(byte) for byte in range(34, 127)], min_size=1, max_size=9)
    widths = draw(st.dictionaries(code, st.integers(1, 5), min_size=1, max_size=6))
    write = st.sampled_from(list(widths)).flatmap(
        lambda code: st.tuples(st.just(code), st.text("01xXzZ", min_size=1, max_size=widths[code]))
    )
    times = draw(st.sets(st.integers(0, 20) | st.integers(0, 2**63 - 1), min_size=2, max_size=8))
    return widths, {time: draw(st.lists(write, max_size=6)) for time in sorted(times)}


def oracle(widths, stamps, start, stop):
    values, history = {code: "X" * width for code, width in widths.items()}, []
    for time, writes in stamps.items():
        for code, digits in writes:
            values[code] = digits.upper().rjust(widths[code], digits[0].upper().replace("1", "0"))
        if start <= time <= stop:
            history.append((time, "".join(values.values())))
    residency, transitions = np.zeros((len(history[0][1]), 4), int), np.zeros((len(history[0][1]), 4, 4), int)
    for (time, before), (later, after) in pairwise(history):
        for bit, (old, new) in enumerate(zip(before, after, strict=True)):
            residency[bit, STATES.index(old)] += later - time
            transitions[bit, STATES.index(old), STATES.index(new)] += old != new
    return residency, transitions


@settings(deadline=None, max_examples=150)
@given(waveforms(), st.lists(st.integers(1, 60), min_size=1), st.sampled_from(["\n", "\r\n", " \t"]), st.data())
def test_counts_match_the_oracle_wherever_chunks_end(waveform, sizes, space, data):
    widths, stamps = waveform
    edges = sorted(data.draw(st.just(()) | st.sets(st.sampled_from(list(stamps)), min_size=2, max_size=2)))
    lines = [f"$var wire {width} {code} s{k} [1:{width}] $end" for k, (code, width) in enumerate(widths.items())]
    lines += ["$var wire 1 ! go $end", "$enddefinitions $end"]
    for time, writes in stamps.items():
        changes = [f"{digits}{code}" if len(digits) == 1 else f"b{digits} {code}" for code, digits in writes]
        go = f"{int(bool(edges) and edges[0] <= time < edges[1])}!"
        lines += [f"#{time}", "1!", *changes[:2], "$comment #0 1? $end", f"#{time}", "$dumpall", go, "$end"]
        lines += changes[2:]
    names = [f"s{k}[{bit + 1}]" for k, width in enumerate(widths.values()) for bit in range(width)]
    picked = data.draw(st.lists(st.sampled_from(range(len(names))), min_size=1))
    stream = Trickle(space.join([*lines, ""]), sizes)
    counts = read_vcd(stream, ticks_per_cycle=1, names=[names[k] for k in picked], window="go" if edges else None)
    residency, transitions = oracle(widths, stamps, *(edges or (min(stamps), max(stamps))))
    assert counts.residency.tolist() == residency[picked].tolist()
    assert counts.transitions.tolist() == transitions[picked].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends before .enddefinitions"),
        ("\0FST", "not a VCD header"),
        ("$var wire one ! a $end\n", "malformed declaration: '.var wire one ! a'"),
        ("$upscope $end\n", "malformed declaration"),
        ("$var wire 99999999999 ! a $end\n", "'a' is wider than"),
        ("$var wire 1 ! a $end $var wire 2 ! b $end\n", "two widths"),
        ("$var wire 1 ! a $end $var wire 1 # a $end $enddefinitions $end\n", "two different signals named a"),
        ("$var wire 999999 ! a $end " * 5 + "$enddefinitions $end\n", "bits to count"),
        ("$enddefinitions $end\n", "no signal to count"),
        (HEAD + "#0 1!\n", "spans no time"),
        (HEAD + "#0 #7 1?\n", r"undeclared id code at time 7: '1\?'"),
        (HEAD + "#0 1 !\n", "undeclared id code"),
        (HEAD + "#0 q!\n", "malformed value change"),
        (HEAD + "#0 b12 #\n", "malformed value change"),
        (HEAD + "#0 b #\n", "malformed value change"),
        (HEAD + "#0 r1 #\n", "malformed value change"),
        (HEAD + "#0 b1111 #\n", "wider than its variable"),
        (HEAD + "#5 #4\n", "goes backwards at time 5: '#4'"),
        (HEAD + "#1.5\n", "not a whole number"),
        (HEAD + f"#{2**63}\n", "not a whole number below"),
        (HEAD + "#0 #10 #2", "cut short at time 10, in '#2'"),
        (HEAD + "#0 #10 b10 ", "cut short"),
        (HEAD + "#0 #10 $dumpall 1!\n", "has no .end"),
        pytest.param(HEAD + "b" + "1" * 3_000_000, "without end", id="endless"),
    ],
)
def test_bad_files_are_refused(text, message):
    with pytest.raises(WaveformError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("body", "window", "message"),
    [
        ("#0 0! #9", "top.go", "ends at time 9, before the window top.go rises"),
        ("#0 1! #9", "top.go", "before the window top.go falls"),
        ("#0 1! #9 x! #10", "top.go", "goes to X at time 9"),
        ("#0 1! #1 0! #2 1! #3 0!", "top.go", "rises a second time at time 2"),
        ("#0 #1", "top.v[0]", "must be a scalar"),
        ("#0 #1", "top.gone", "no signal named top.gone"),
    ],
)
def test_bad_windows_are_refused(body, window, message):
    with pytest.raises(WaveformError, match=message):
        read(f"{HEAD}{body}\n", window=window)


def test_absent_names_are_named():
    with pytest.raises(WaveformError, match=r"no signal named top.v\[3\], top.v$"):
        read(HEAD, names=["top.a", "top.v[3]", "top.v"])


def test_many_changes_at_one_stamp():
    head = "$var wire 1000 ! v $end $enddefinitions $end"
    counts = read(f"{head} #0 b0 ! #2 bz ! b{'10' * 500} ! #5\n")
    assert counts.residency.tolist() == [[2, 3, 0, 0], [5, 0, 0, 0]] * 500
    assert counts.transitions.sum() == counts.transitions[::2, 0, 1].sum() == 500


def test_a_fifo(tmp_path):
    os.mkfifo(fifo := tmp_path / "waves")
    text = HEAD + "".join(f'#{time}\n{time % 2}"\n' for time in range(200_001))
    threading.Thread(target=fifo.write_text, args=[text], daemon=True).start()
    with fifo.open("rb") as stream:
        counts = read_vcd(stream, ticks_per_cycle=2, names=["top.a"])
    assert summary(counts) == {"top.a": ([100_000, 100_000, 0, 0], {"01": 100_000, "10": 100_000})}


BENCH = r"""module top;
  reg go = 0, \a.b$c[3] = 0;
  reg [1:4] up = 0;
  real level = 0;
  initial begin
    $dumpfile("waves.vcd"); $dumpvars;
    #10 go = 1; up = 1;
    #3 \a.b$c[3] = 1; level = 1.5;
    #4 up = 8;
    #3 go = 0; \a.b$c[3] = 0;
    #5 $finish;
  end
endmodule
"""


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(["iverilog top.v", "vvp a.out"], id="icarus"),
        pytest.param(
            [
                "verilator --binary --trace-vcd -Wno-fatal top.v -MAKEFLAGS CXX=g++ -MAKEFLAGS LINK=g++"
                " -MAKEFLAGS AR=ar -MAKEFLAGS PYTHON3=python3",
                "obj_dir/Vtop",
            ],
            id="verilator",
            marks=pytest.mark.full,
        ),
    ],
)
def test_a_simulator_s_own_file(commands, tmp_path):
    (tmp_path / "top.v").write_text(BENCH)
    for command in commands:
        process.run(command, command.split(), cwd=tmp_path, env=tools.environment())
    expected = {
        "top.a.b$c[3]": ([3, 7, 0, 0], {"01": 1, "10": 1}),
        "top.up[1]": ([7, 3, 0, 0], {"01": 1}),
        "top.up[4]": ([3, 7, 0, 0], {"10": 1}),
    }
    with (tmp_path / "waves.vcd").open("rb") as stream:
        assert summary(read_vcd(stream, ticks_per_cycle=1, names=list(expected), window="top.go")) == expected
