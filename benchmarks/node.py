"""How many packets a second `decima8 node` sustains, over loopback."""

import json
import socket
import subprocess
import time

import numpy as np

import decima8
from benchmarks.suite import DECIMA8, WORKLOADS, show
from decima8.contract.packet import PACKET, chord_packets

_SECONDS, _BURST = 3, 50


def _offer(rate: int, skip_every: int = 0) -> list[object]:
    """This process sends at a steady rate, whatever comes back, and takes the answers too."""
    workload, count = WORKLOADS["digits-4096"], rate * _SECONDS
    tags = np.arange(count)
    packets = chord_packets(np.resize(decima8.load_tape(workload.tape), (count, 8)), tags)
    packets["reset_mask16"][:: workload.reset_every] = 0xFFFF
    data = (packets[tags % skip_every != 1] if skip_every else packets).tobytes()
    datagrams = [data[at : at + PACKET.itemsize] for at in range(0, len(data), PACKET.itemsize)]
    with socket.socket(type=socket.SOCK_DGRAM) as ours:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
        ours.bind(("127.0.0.1", 0))
        command = [DECIMA8, "node", "--bake", workload.bake, "--listen", "0"]
        command += ["--send", str(ours.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as node:  # type: ignore[arg-type]
            banner = next(line for line in node.stderr or () if line.startswith("Listening"))
            target = "127.0.0.1", int(banner.split(",")[0].rpartition(":")[2])
            start = last = time.perf_counter()
            sent = answered = 0
            while answered < len(datagrams) and time.perf_counter() < last + 0.5:
                for datagram in datagrams[sent : min(sent + _BURST, int((time.perf_counter() - start) * rate))]:
                    sent += ours.sendto(datagram, target) // PACKET.itemsize
                try:
                    for _ in range(2 * _BURST):
                        ours.recv(64, socket.MSG_DONTWAIT)
                        answered, last = answered + 1, time.perf_counter()
                except BlockingIOError:
                    pass
            node.terminate()
            counts = json.loads(node.communicate()[0])
    return [rate, count - sent, answered / (last - start), answered / sent, counts["gaps"], counts["missing_tags"]]


def report() -> None:
    headers = ("offered/s", "left out", "answered/s", "answered/sent", "gaps seen", "tags missing")
    show("A node on digits-4096", headers, [_offer(50_000), _offer(50_000, 1000), _offer(100_000)], ".2f")
