"""Identities, canonical bytes, and what the parser does with damaged ones."""

import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decima8.artifacts import wire as layouts
from decima8.artifacts.memory import POISON, UNDEF, Diff, Form, observation
from decima8.artifacts.references import Header, Schema, digest, identify, view_digest
from decima8.artifacts.values import Lane, Pointee, Tokens, Values, ValueType
from decima8.artifacts.wire import ArtifactError
from decima8.artifacts.workload import workload_layout
from tests.artifacts.cases import EXAMPLES, I12, LAUNCH, NONE, POINTER, SPATIAL_WORKLOAD, A, wire

each_example = pytest.mark.parametrize("name", EXAMPLES)


def test_looms_published_vectors():
    schema, payload = Schema("loom.test.artifact", 1, 2), bytes.fromhex("0010ff")
    assert (Header(schema, 3).encode() + payload).hex() == (
        "6c6f6f6d2e61727469666163742e6964656e746974792e763100000000126c6f6f6d2e746573742e6172746966616374"
        "000000010000000200000000000000030010ff"
    )
    assert identify(schema, payload).identity == "35d5389eca0d279e34fdf21ebd5d51991c8e75aa9312cedf14f452882e0f6db4"
    assert digest(payload) == "a7da86bc189688e4070e297a0d03f4e3c4d721044d192b02af7ef0688803425b"
    assert digest(b"") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    view = view_digest(bytes.fromhex("6c6f6f6d00ff"), bytes.fromhex("007f80ff01"))
    assert view == "91c126fb004ed922e7683c8573ad7d2de910178dfd26811edc8fbb2a720dc1c2"


def test_the_offsets_that_looms_tests_pin():
    layout = workload_layout(replace(LAUNCH, bounds=[]))
    bare = replace(SPATIAL_WORKLOAD, coordinates=(), memories={})
    data = layout.encode(bare)
    assert (data[76:84], data[108:112]) == (wire("q2"), wire("w0"))
    assert len(layout.encode(replace(bare, memories={A: Form.DIFF}))) - len(data) == 52


@each_example
def test_bytes_are_those_worked_out_by_hand(name):
    layout, value, data = EXAMPLES[name]
    assert layout.encode(value).hex(" ", 4) == data.hex(" ", 4)
    assert layout.decode(data) == value


@each_example
def test_no_byte_can_be_added_or_left_off(name):
    layout, _, data = EXAMPLES[name]
    with pytest.raises(ArtifactError, match="9 bytes follow the last field"):
        layout.decode(data + wire("q1 x00"))
    for size in range(len(data)):
        with pytest.raises(ArtifactError, match=r"cut short|cannot fit"):
            layout.decode(data[:size])


@each_example
@settings(max_examples=120)
@given(st.data())
def test_mutated_bytes_are_refused_or_canonical(name, choices):
    layout, _, original = EXAMPLES[name]
    data = bytearray(original)
    for _ in range(choices.draw(st.integers(1, 3))):
        at, size = choices.draw(st.integers(0, len(data) - 1)), choices.draw(st.sampled_from([1, 1, 1, 0, 4, 8]))
        pieces = st.sampled_from([b"\0", b"\1", b"\2", b"\xff", b"", bytes(data[at : at + 8]) * 2])
        data[at : at + size] = choices.draw(pieces | st.binary(min_size=size, max_size=size))
    try:
        value = layout.decode(data)
    except ArtifactError:
        return
    assert layout.encode(value) == data


@each_example
def test_every_change_of_a_low_bit_is_refused_or_canonical(name):
    layout, example, data = EXAMPLES[name]
    for at in range(len(data)):
        changed = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        try:
            value = layout.decode(changed)
        except ArtifactError:
            continue
        assert value != example
        assert layout.encode(value) == changed


@each_example
def test_a_forged_count_allocates_nothing(name):
    layout, _, data = EXAMPLES[name]
    small = [at for at in range(len(data) - 7) if 0 < int.from_bytes(data[at : at + 8]) < 6]
    tracemalloc.start()
    try:
        for at in small:
            for count in (1 << 27, 2**64 - 1):
                with suppress(ArtifactError):
                    layout.decode(data[:at] + count.to_bytes(8) + data[at + 8 :])
        assert small
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_tokens_without_lanes_take_no_room():
    assert Tokens(NONE).decode(wire(f"q{2**64 - 1} q0")).tokens == 2**64 - 1


def test_the_size_limit(monkeypatch):
    layout, value, data = EXAMPLES["spatial input"]
    monkeypatch.setattr(layouts, "MAX_BYTES", len(data) - 1)
    for attempt in (lambda: layout.decode(data), lambda: layout.encode(value)):
        with pytest.raises(ArtifactError, match=f"{len(data)} bytes are beyond the limit"):
            attempt()


@given(st.integers(1, 130), st.data())
def test_lanes_of_any_width(width, choices):
    lanes = choices.draw(st.lists(st.sampled_from([Lane.POISON, Lane.UNDEF]) | st.integers(0, 2**width - 1)))
    words = [f"w{it.value}" if isinstance(it, Lane) else "w0 x" + it.to_bytes(-(-width // 8)).hex() for it in lanes]
    data, kind = wire(f"q{len(lanes)} q{len(lanes)} " + " ".join(words)), ValueType(width)
    assert Tokens(kind).encode(Values.of(kind, *lanes)) == data
    assert Tokens(kind).decode(data) == Values.of(kind, *lanes)


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("q1 q1 w0 x1000", "above 12 bits"),
        ("q1 q1 w3", "neither defined, poison nor undef"),
        ("q1 q1 w256 x0000", "neither defined, poison nor undef"),
        ("q1 q2 w1 w1", "1 tokens of 1 lanes are not 2"),
    ],
)
def test_bad_lanes(words, fault):
    with pytest.raises(ArtifactError, match=fault):
        Tokens(I12).decode(wire(words))


def test_a_pointer_lane_carries_its_pointee():
    value = Values.of(POINTER, Lane.UNDEF, 0x1FFE, pointees=[Pointee(1, -2)])
    data = wire("q2 q2 w2 w0 x1ffe q1 x0ffe")
    assert (Tokens(POINTER, 2).encode(value), Tokens(POINTER, 2).decode(data)) == (data, value)
    with pytest.raises(ArtifactError, match="names memory object 1, but there are 1"):
        Tokens(POINTER, 1).decode(data)
    with pytest.raises(ArtifactError, match="0x1fff is not the address"):
        Tokens(POINTER, 2).decode(data.replace(b"\x1f\xfe", b"\x1f\xff"))


def test_long_sequences_cross_blocks_of_both_kinds():
    rng = np.random.default_rng(1)
    states = np.zeros(600_000, np.uint8)
    states[200_000:300_000] = rng.integers(0, 3, 100_000)
    value = Values(len(states), states, rng.integers(0, 256, (np.count_nonzero(states == 0), 4), np.uint8))
    data = Tokens(ValueType(32)).encode(value)
    assert len(data) == 16 + 4 * len(states) + value.bits.size
    assert data[-8:] == bytes(4) + value.bits[-1].tobytes()
    assert Tokens(ValueType(32)).decode(data) == value


@given(st.lists(st.tuples(*2 * [st.sampled_from([0, 1, POISON, UNDEF])]), min_size=1))
def test_any_diff_comes_back(pairs):
    before, after = np.array(pairs, np.uint16).T
    layout = observation(Form.DIFF, before)
    assert layout.decode(layout.encode(Diff.between(before, after))).apply(before).tolist() == after.tolist()
