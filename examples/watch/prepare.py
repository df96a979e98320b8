"""Turns seglearn's smartwatch recordings into the tapes and labels beside this file. README.md says how to run it."""

import hashlib
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import decima8

#: The recordings are a pickle, which could run code. So only the known file is opened.
SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"
FRAMES, READINGS_IN_A_FRAME = 8, 25
LAST_TRAINING_SUBJECT = 7


def samples(readings: NDArray[np.float64]) -> NDArray[np.uint8]:
    """From (n, 6) readings at 50 Hz, in g and rad/s, to samples of four seconds."""
    whole = len(readings) // (FRAMES * READINGS_IN_A_FRAME) * FRAMES * READINGS_IN_A_FRAME
    frames = readings[:whole].reshape(-1, FRAMES, READINGS_IN_A_FRAME, 6)
    acceleration, turning = frames[..., :3], frames[..., 3:]
    tilt = 7.5 + 6 * acceleration.mean(axis=2)
    speed = 8 * np.sqrt(abs(turning).mean(axis=2))
    shake = 20 * np.sqrt(acceleration[..., :2].std(axis=2))
    return np.rint(np.concatenate([tilt, speed, shake], axis=2)).clip(0, 15).astype(np.uint8)


def main(wheel: str) -> None:
    contents = zipfile.Path(wheel, "seglearn/data/watch_dataset.npy").read_bytes()
    if hashlib.sha256(contents).hexdigest() != SHA256:
        sys.exit(f"{wheel} does not hold the recordings of seglearn 1.2.5")
    data = np.load(io.BytesIO(contents), allow_pickle=True).item()
    training = data["subject"] <= LAST_TRAINING_SUBJECT
    for name, chosen in (("watch-train", training), ("watch", ~training)):
        parts = [samples(data["X"][at]) for at in np.flatnonzero(chosen)]
        path = Path(__file__).with_name(name)
        decima8.save_tape(np.concatenate(parts).reshape(-1, 8), path.with_suffix(".vsb"), "packed4")
        np.savetxt(path.with_suffix(".labels"), np.repeat(data["y"][chosen], [*map(len, parts)]), "%d")


if __name__ == "__main__":
    main(*sys.argv[1:])
