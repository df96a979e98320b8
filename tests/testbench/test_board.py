"""The board engine, over a pseudo-terminal to the simulated board."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

import decima8
from decima8.hdl.packets import MAX_PAYLOAD, Kind
from decima8.testbench import serial_link
from decima8.testbench.board_sim import FAULTS, SimulatedBoard
from decima8.testbench.framing import Packet, packets_in, payloads
from decima8.testbench.script import frame
from tests.support import CONFORMANCE, DECIMA8, case_arguments, cli

SHAPE = decima8.CoreShape.choose(8, 8)
MESH, RING = case_arguments("mesh-8x8"), case_arguments("ring-3x2")
BAKE, FRAMES = decima8.load_bake(CONFORMANCE / "mesh-8x8.d8p"), decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb")[:10]


@contextmanager
def serving(**settings):
    with SimulatedBoard(SHAPE, **settings) as board, ThreadPoolExecutor(1) as beside:
        served = beside.submit(board.serve)
        try:
            yield board
        finally:
            board.stop()
            served.result()


@pytest.fixture(scope="module")
def simulated():
    with serving() as board:
        yield board


@pytest.fixture
def on_board(simulated):
    return ["--engine", "board", "--port", simulated.port]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(serial_link, "TIME_OUTS", (0.01,) * 3)


def succeed(*arguments):
    done = cli(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_plays(board):
    lockstep = decima8.Lockstep(board)
    lockstep.bake(BAKE)
    lockstep.run(FRAMES)
    assert lockstep.flashes == len(FRAMES)


def check_with_faults(arguments, **settings):
    """Return the faults in each direction."""
    with serving(**settings) as board:
        said = succeed("check", *arguments, "--engine", "board", "--port", board.port)
    retries = int(re.fullmatch(r"OK: \d+ frames, no mismatch.* Packets sent again: (\d+).\n", said)[1])
    faults = board.to_board.faults, board.from_board.faults
    assert retries >= sum(each.total() for each in faults) / 2  # Faults may share a packet.
    return faults


def test_check_passes(on_board):
    said = succeed("check", *MESH, "--limit", 60, "--reset-on-winner", *on_board)
    assert said.startswith("OK: 60 frames, no mismatch. Core 8x8, P=2")


def test_check_passes_on_a_faulty_line():
    assert all(each.total() >= 3 for each in check_with_faults([*MESH, "--limit", 20], fault_rate=0.001))


@pytest.mark.long
def test_check_passes_with_every_fault_both_ways():
    for each in check_with_faults([*MESH, "--reset-every-frames", 7], fault_rate=0.001, seed=2):
        assert set(each) == set(FAULTS)


@pytest.mark.long
def test_a_stored_run_and_its_measured_latency(on_board, simulated, tmp_path):
    tape = [*MESH, "--limit", 20, "--reset-every-frames", 8]
    found = succeed("run", *tape, "--digest", *on_board, "--store", tmp_path)
    assert found.splitlines()[:-1] == succeed("run", *tape, "--digest").splitlines()[:-1]
    with decima8.Rtl(BAKE, SHAPE) as rtl:
        cycles = rtl.run(decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb")[:20], reset_every=8).cycles.sum()
    for source in (tape, ["--store", tmp_path]):
        report = json.loads(succeed("energy", *source, "--port", simulated.port))
        assert report["latency"]["total_ns"] == pytest.approx(cycles / 12e6 * 1e9)
        assert simulated.port in report["measured"]["device"]
        assert report["estimate"]


def test_validate_gives_the_boards_verdict(on_board):
    assert succeed("validate", CONFORMANCE / "ring-3x2.d8p", *on_board).startswith("OK: 3x2")
    done = cli("validate", CONFORMANCE / "mesh-32x8.d8p", *on_board)
    assert (done.returncode, done.stdout) == (1, "TopologyMismatch\n")


@pytest.mark.parametrize(
    "left",
    [b"\xd8", b"\xd8\x01\xff\x00", *(Packet(Kind.PLAY, 1, step).encode() for step in (b"\2\0", frame(b"\x10\0", 999)))],
    ids=["mid-header", "mid-packet", "mid-script", "mid-reply"],
)
def test_a_new_session_recovers_an_abandoned_board(simulated, left):
    with serial.Serial(simulated.port, timeout=10) as line:
        line.write(Packet(Kind.OPEN, 0).encode())
        assert len(line.read(12)) == 12
        line.write(left)
    with decima8.Board(simulated.port) as board:
        assert_plays(board)


def test_a_session_that_the_board_ended_gives_no_more_results(simulated):
    with decima8.Board(simulated.port, bake=BAKE) as board, serial.Serial(simulated.port, timeout=10) as line:
        line.write(Packet(Kind.CLOSE, 0).encode())
        assert len(line.read(7)) == 7
        with pytest.raises(decima8.Decima8Error, match="ended the session: its core hung, or it was reset"):
            board.run(FRAMES)
        with pytest.raises(decima8.BoardError, match="open a new one"):
            board.run(FRAMES)


@pytest.mark.full
def test_a_hung_core_is_reported_and_recovered(simulated, monkeypatch):
    monkeypatch.setattr(serial_link, "TIME_OUTS", (30,))  # Simulating the wait takes far longer than the wait.
    with decima8.Board(simulated.port) as board:
        assert "its core hung" in board.link.exchange(frame(b"\xee", 1)).complaint
    with decima8.Board(simulated.port) as board:
        assert_plays(board)


@pytest.mark.full
def test_board_sim_serves_until_it_is_stopped():
    command = [DECIMA8, "board-sim", "--width", "8", "--height", "8"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with decima8.Board(server.stdout.readline().strip()) as board:
                assert_plays(board)
                server.terminate()
                assert server.wait() == 128 + signal.SIGTERM
                with pytest.raises(decima8.BoardError, match="lost /dev/"):
                    board.run(FRAMES)
        finally:
            server.terminate()


@pytest.mark.usefixtures("impatient")
def test_silence_noise_and_other_versions_are_named(monkeypatch):
    def refusal(answer):
        def write(line, data):
            os.write(near, b"".join(map(answer, packets_in(data))))

        near, far = os.openpty()
        monkeypatch.setattr(serial.Serial, "write", write)
        with os.fdopen(near), os.fdopen(far), pytest.raises(decima8.BoardError) as error:
            decima8.Board(os.ttyname(far))
        return str(error.value)

    assert re.match(r"no reply from /dev/\S+ in 3 tries at 3000000 baud: check the port", refusal(lambda _: b""))
    assert "no intact reply" in refusal(lambda packet: packet.encode()[:-1] + b"noise")
    assert "with an echo" in refusal(Packet.encode)
    assert "version 2, not with version 1" in refusal(lambda packet: packet._replace(payload=b"\2....").encode())


def test_ports_that_cannot_be_opened(simulated, tmp_path):
    (tmp_path / "file").touch()
    causes = {tmp_path / "none": "no such port", tmp_path / "file": "no serial port", simulated.port: "another program"}
    with decima8.Board(simulated.port):
        for port, cause in causes.items():
            with pytest.raises(decima8.BoardError, match=f"cannot open {port}: .*{cause}"):
                decima8.Board(port)
    with pytest.raises(decima8.InputError, match=r"baud rate .* not 0"):
        decima8.Board(simulated.port, 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--engine", "board"], "needs --port"),
        (["check", "--port", "p"], "need --engine board"),
        (["check", "--engine", "board", "--port", "p", "--waveform", "w"], "no waveform"),
        (["energy", "--baud", 9600], "--baud needs --port"),
    ],
)
def test_wrong_usage(arguments, words):
    done = cli(*arguments, *RING)
    assert done.returncode == 2
    assert words in done.stderr


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 243, 249, 254, 255, 256, 510, 600])] * 2), max_size=5))
def test_payloads_carry_the_whole_script_and_its_whole_reply(sizes):
    script = b"".join(frame(bytes(send), receive) for send, receive in sizes)
    cut = list(payloads(script))
    assert b"".join(payload for payload, _ in cut) == script
    assert sum(due for _, due in cut) == sum(receive for _, receive in sizes)
    assert all(0 < max(len(payload), due) <= MAX_PAYLOAD for payload, due in cut)
