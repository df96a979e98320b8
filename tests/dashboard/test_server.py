import base64
import http.client
import json
from urllib.parse import urlsplit

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

import decima8
from decima8.dashboard import views
from decima8.dashboard.server import MAX_MESSAGE_BYTES
from decima8.dashboard.session import Playing, Session
from tests.support import CONFORMANCE, DIGITS, cli


def socket_to(address, **settings):
    return connect(address.replace("http", "ws") + "ws", max_size=None, proxy=None, **settings)


def ask(socket, **request):
    socket.send(json.dumps(request))
    return json.loads(socket.recv(60))


@pytest.mark.parametrize("resets", [decima8.ResetPolicy(), decima8.ResetPolicy(7, 0x10, True)])
def test_any_frame_in_any_order_is_goldens(resets):
    bake, chords = (
        decima8.load_bake(CONFORMANCE / "mesh-8x8.d8p"),
        np.random.default_rng(1).integers(16, size=(700, 8), dtype="u1"),
    )
    session, (golden,) = (
        Session(Playing("", bake, "", chords, resets)),
        decima8.Golden(bake).stream([chords], resets, states=True),
    )
    for at in (699, 0, 1, 255, 256, 257, 257, 300, 299, 600, 511):
        assert session.frame(at) == views.frame(at, {"emulator": (golden[at], golden.states[at])})


def test_energy_report_is_the_commands(address):
    with socket_to(address) as socket:
        reply = ask(socket, action="energy_report", name="odin", id=7)
        assert ask(socket, action="energy_report", sparse=False)["comparison"] is None
    inputs = "--bake", DIGITS / "digits-4096.d8p", "--tape", DIGITS / "digits.vsb", "--reset-every-frames", 8
    assert (reply["id"], reply["type"]) == (7, "energy_report")
    assert reply["report"] == json.loads(cli("energy", *inputs, "--target", "odin").stdout)
    assert reply["comparison"]["sparse_sop"] == reply["report"]["ops"]["sop"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"action": "open"}, "not a request"),
        ({"action": "frame", "frame": 4792}, "frame must be a whole number from 0 to 4791"),
        ({"action": "resets", "mask": 1 << 16}, "reset_mask must be"),
        ({"action": "energy_report", "name": "../tables/odin"}, "there is no target"),
        ({"action": "load_bake", "name": str(DIGITS / "digits-256.d8p"), "data": ""}, "the blob is empty"),
        ({"action": "load_bake", "name": "b.toml", "data": "eA=="}, "b.toml: this is not TOML"),
        ({"action": "load_tape", "name": "t.CSV", "data": "MSwyLDMsNA=="}, "t.CSV: line 1 has 4 values"),
        (
            {"action": "load_tape", "name": "t", "data": base64.b64encode(bytes(8 << 20 | 8)).decode()},
            "limit of 1048576",
        ),
    ],
    ids=lambda each: each["action"] if isinstance(each, dict) else "",
)
def test_a_bad_request_gets_a_message_and_changes_nothing(address, request_, message):
    with socket_to(address) as socket:
        before = ask(socket, action="scene")
        assert message in ask(socket, **request_)["message"]
        assert ask(socket, action="scene") == before


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Host": "localhost.test"}, 403),
        ("/", {"Origin": "null"}, 403),
        ("/../pyproject.toml", {}, 404),
    ],
)
def test_only_the_page_is_served_and_only_to_this_machine(address, path, headers, status):
    assert urlsplit(address).hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    assert connection.getresponse().status == status


def test_another_origin_gets_no_socket(address):
    with pytest.raises(InvalidStatus, match="403"), socket_to(address, origin="http://127.0.0.1:1"):
        pass


def test_an_oversized_message_ends_its_connection_alone(address):
    with socket_to(address) as socket, socket_to(address) as other:
        with pytest.raises(ConnectionClosedError):
            ask(socket, action="scene", padding=" " * MAX_MESSAGE_BYTES)
        assert ask(other, action="frame", frame=0)["type"] == "frame"
