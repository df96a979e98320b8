"""The shrinker and saved cases, with golden standing in for a core that has a fault."""

import json
from contextlib import suppress

import numpy as np
import pytest

import decima8
from decima8.testbench.bench import Bench
from decima8.testbench.cases import load_case, save_case
from decima8.testbench.events import Apply, Flashes, Noise, ResetDomain, Restart, Stage
from decima8.testbench.shrink import Shrinker, bake_and_tape
from decima8.testbench.stimulus import random_bake, random_tape
from tests.support import cli

EVENTS = [
    Stage(b"\xff\0"),
    Apply(),
    Flashes(bytes(8), b"\1\0", True, 7),
    ResetDomain(3),
    Restart(bytes(8), 5),
    Noise(b"", 3),
]


def collides(events):
    golden = decima8.Golden()
    for event in events:
        with suppress(decima8.EventError):
            match event:
                case Stage(data):
                    golden.stage(data)
                case Apply():
                    golden.bake()
                case Flashes() if golden.play(event.batch()).collide_mask16.any():
                    return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_a_long_history_shrinks_to_the_two_tiles_that_collide(seed):
    rng, events = np.random.default_rng(seed), []
    while not collides(events):
        events += [Stage(decima8.encode_bake(random_bake(rng, 6, 5))), Apply(), ResetDomain(1)]
        events += [Flashes(random_tape(rng, 30).tobytes(), bytes(60)) for _ in range(2)]
    shrinker = Shrinker(events, collides)
    shrinker.run()
    bake, tape = bake_and_tape(shrinker.events)
    assert collides(shrinker.events)
    assert np.count_nonzero(bake.routing) == 2
    assert bake.tile_count <= 4
    assert len(tape) <= 2


def test_every_kind_of_event_is_saved_whole(tmp_path):
    save_case(tmp_path, Bench(decima8.CoreShape(8, 8, 2)), EVENTS, "wrong")
    case = load_case(tmp_path / "case.json")
    assert (case.events, case.core) == (EVENTS, decima8.CoreShape(8, 8, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"chords": "10" * 8}, "event 2 has a field out of range"), ({"event": "flush"}, "events.2 Input tag 'flush'")],
)
def test_a_damaged_case_is_refused_by_its_cause(tmp_path, change, message):
    save_case(tmp_path, Bench(decima8.CoreShape(8, 8, 2)), EVENTS, "wrong")
    case = json.loads((tmp_path / "case.json").read_text())
    case["events"][2] |= change
    (tmp_path / "case.json").write_text(json.dumps(case))
    done = cli("replay", tmp_path / "case.json")
    assert done.returncode == 1
    assert message in done.stderr
