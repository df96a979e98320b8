import json
import socket
import struct
import subprocess
from collections import namedtuple
from contextlib import ExitStack

import numpy as np
import pytest

import decima8
from tests.support import CONFORMANCE, DECIMA8, cli

WIRE = struct.Struct("<4sHHIBHHHHII8s")
Packet = namedtuple("Packet", "magic version flags tag domain pattern reset collisions tile cycle flags32 bus")
MESH = CONFORMANCE / "mesh-8x8.d8p"
CHORDS = decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb")


def packet(tag, chord=(0,) * 8, **fields):
    return WIRE.pack(*Packet(b"D8UP", 1, 2, tag, 0, 0, 0, 0, 0, 0, 0, bytes(chord))._replace(**fields))


def expected(result):
    domain, tile, pattern, *_ = (*result.winners, (0, 0xFFFF, 0))[0]
    flags = 10 + bool(result.winners)
    fields = domain, pattern, 0, result.collide_mask16, tile, 0, result.flags32, bytes(result.readout)
    return WIRE.pack(b"D8UP", 1, flags, result.tag, *fields)


@pytest.fixture
def ours():
    with socket.socket(type=socket.SOCK_DGRAM) as opened:
        opened.bind(("127.0.0.1", 0))
        opened.settimeout(60)
        yield opened


@pytest.fixture
def serve(ours):
    """Send datagrams to a node. Return its answers and its counts."""

    def exchange(datagrams, **settings):
        fabric = decima8.Emulator(decima8.load_bake(MESH))
        with decima8.Node(fabric, ("127.0.0.1", 0), ours.getsockname(), **settings) as node:
            for at in range(0, len(datagrams), 7):
                for datagram in datagrams[at : at + 7]:
                    ours.sendto(datagram, node.address)
                node.poll(60)
            while node.counts["received"] < len(datagrams):
                node.poll(60)
            return [ours.recv(99) for _ in range(node.counts["sent"])], +node.counts

    return exchange


def test_a_cascade_of_two_commands_equals_two_emulators(ours):
    bakes, target, nodes = [MESH, CONFORMANCE / "winner-id-8x8.d8p"], ours.getsockname(), []
    with ExitStack() as running:
        for bake, engine in zip(reversed(bakes), ("golden", "emulator"), strict=True):
            command = [DECIMA8, "node", "--bake", bake, "--engine", engine, "--listen", "0", "--send", str(target[1])]
            node = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            nodes.append(running.enter_context(node))
            running.callback(node.kill)
            host, port = next(line for line in node.stderr if "Listening" in line).split()[2].strip(",").split(":")
            target = host, int(port)
        assert host == "127.0.0.1"
        first, second = (decima8.Emulator(decima8.load_bake(bake)) for bake in bakes)
        results = [second.flash(first.flash(chord).readout, tag) for tag, chord in enumerate(CHORDS)]
        for result, chord in zip(results, CHORDS, strict=True):
            ours.sendto(packet(result.tag, chord), target)
            assert ours.recv(99) == expected(result)
        assert any(result.winners for result in results)
        for node in nodes:
            node.terminate()
            assert json.loads(node.communicate()[0])["sent"] == len(CHORDS)


def test_resets_come_before_their_flash_or_alone(serve):
    golden, rng, datagrams, answers = decima8.Golden(decima8.load_bake(MESH)), np.random.default_rng(1), [], []
    for chord in CHORDS[:150]:
        mask, has_bus = int(rng.choice([0, 0, 0xFFFF, rng.integers(1 << 16)])), int(rng.random() < 0.7)
        datagrams.append(packet(len(answers), chord, reset=mask, flags=2 * has_bus))
        golden.reset_domain(mask)
        answers += [expected(golden.flash(chord, len(answers))) for _ in range(has_bus)]
    assert serve(datagrams) == (answers, {"received": 150, "flashes": len(answers), "sent": len(answers)})


def test_bad_packets_are_counted_and_change_nothing(serve):
    good = [packet(tag, chord) for tag, chord in enumerate(CHORDS[:6])]
    wrong = [{"magic": b"D8BK"}, {"version": 2}, {"flags": 0x12}, {"flags": 3, "domain": 16}]
    bad = [b"", good[0][:-1], good[0] + b"\0", good[0] * 40, *(packet(0, reset=0xFFFF, **each) for each in wrong)]
    answers, counts = serve(good[:3] + bad + good[3:])
    assert answers == serve(good)[0]
    assert counts == {"received": 14, "flashes": 6, "sent": 6, "short": 2, "long": 2, "malformed": 4}


def test_gaps_in_tags_are_reported_across_the_wrap(serve, caplog):
    _, counts = serve([packet(tag, [16] * 8) for tag in (2**32 - 2, 2**32 - 1, 0, 4, 5, 5, 2, 3, 9)])
    assert [counts[name] for name in ("gaps", "missing_tags", "repeats", "out_of_order", "clipped")] == [2, 8, 1, 1, 9]
    assert "Tags are missing before 4" in caplog.text


def test_upstreams_node_as_a_neighbour(serve):
    theirs = [packet(tag, chord, reset=0xFFFF) for tag, chord in enumerate(CHORDS[:20]) for _ in range(1 + tag % 3)]
    assert serve(theirs, upstream=True)[0] == serve([packet(tag, chord) for tag, chord in enumerate(CHORDS[:20])])[0]


def test_a_port_in_use_is_named(ours):
    done = cli("node", "--bake", MESH, "--listen", ours.getsockname()[1], "--send", 1)
    assert done.returncode == 1
    assert "Address already in use" in done.stderr
