"""Several 720p streams at 30 frames/s, tracked together by the real command.

Each is H.264 over RTSP on loopback, encoded beforehand so that serving it costs little. A frame is
captured when it has been decoded. A run starts by skipping those that came while FFmpeg probed.
"""

import csv
import itertools
import math
import socket
import subprocess
import sys
import tempfile
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
from pythonosc.osc_bundle import OscBundle

from benchmarks.common import images_of, print_table
from eartrack.sources.display import fit
from tests.servers import OscListener, Rtsp, h264_units, serving

SIZE, RATE, BIT_RATE = (1280, 720), 30, 3_000_000
CLIPS = ("webcam_moves.mp4", "webcam_small_turns.mp4", "selfie_glasses.mp4", "father_daughter.mp4")
LOOP_FRAMES = 90
SETTLING_S = 2.0
"""Latency and processor time are measured from then on, and skipped frames also from 0."""

Units = list[bytes]


class Looping(Rtsp):
    """Its server's `pictures` are encoded already."""

    def encoded(self) -> Iterator[Units]:
        began = time.monotonic()
        for index, units in enumerate(itertools.cycle(self.server.pictures)):
            time.sleep(max(began + index / RATE - time.monotonic(), 0))
            self.server.sent_at.append(time.time())
            yield units


def encode_loop(clip: Path) -> list[Units]:
    """There and back, so that it repeats without a cut."""
    pictures = [fit(image, *SIZE) for image in itertools.islice(images_of(clip), LOOP_FRAMES)]
    return list(h264_units(pictures + pictures[-2:0:-1], BIT_RATE, preset="veryfast", g="60"))


def listen(port: socket.socket, arrivals: list[tuple[float, bytes]]) -> None:
    """Until an empty datagram. They are read later, so as to take no time from the command."""
    while datagram := port.recv(1 << 16):
        arrivals.append((time.time(), datagram))


def cores_used(process: subprocess.Popen[str], seconds: float, arrivals: list) -> float:
    while not arrivals:
        if process.poll() is not None:
            return math.nan
        time.sleep(0.05)
    time.sleep(SETTLING_S)
    watched = psutil.Process(process.pid)
    watched.cpu_percent()
    time.sleep(seconds - SETTLING_S - 2)
    return watched.cpu_percent() / 100


def measure(loops: list[list[Units]], seconds: float, options: list[str]) -> list[object]:
    arrivals: list[tuple[float, bytes]] = []
    with ExitStack() as held:
        folder = held.enter_context(tempfile.TemporaryDirectory())
        listener = held.enter_context(OscListener())
        servers = [held.enter_context(serving(Looping, loop)) for loop in loops]
        for server in servers:
            server.sent_at = []
        listening = threading.Thread(target=listen, args=(listener.socket, arrivals), daemon=True)
        listening.start()
        command = [sys.executable, "-m", "eartrack", "track", *(server.url for server in servers)]
        command += ["--end", str(seconds), "--csv", f"{folder}/ears.csv", "--device", "cpu"]
        command += ["--osc", listener.address, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            cores = cores_used(process, seconds, arrivals)
            messages = process.communicate()[1]
        if process.returncode:
            sys.exit(messages)
        listener.socket.sendto(b"", listener.socket.getsockname())
        listening.join()
        with Path(folder, "ears.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))

    frames = {(row["source"], int(row["frame"])): row for row in rows}
    skipped = {source: [] for source, _ in frames}
    for (source, _), row in frames.items():
        skipped[source].append(row["state"] == "skipped")
    since_capture, since_sending = {}, {}
    for arrived_at, datagram in arrivals:
        heading = OscBundle(datagram).content(0)
        if heading.address.endswith("/frame") and heading.params[1] > SETTLING_S:
            index, *_, name = heading.params
            captured = datetime.fromisoformat(frames[name, index]["wall_time"])
            server = servers[int(heading.address.split("/")[2]) - 1]
            since_capture[name, index] = 1000 * (arrived_at - captured.timestamp())
            since_sending[name, index] = 1000 * (arrived_at - server.sent_at[index])
    settled = [row["state"] for row in frames.values() if float(row["time_s"]) > SETTLING_S]
    analysed = sum(each.count(False) for each in skipped.values())
    return [
        len(loops),
        f"{1 - analysed / len(frames):.1%}",
        f"{max(np.mean(each) for each in skipped.values()):.1%}",
        f"{settled.count('skipped') / len(settled):.1%}",
        f"{sum(bool(row['side']) for row in rows) / analysed:.2f}",
        *(f"{ms:.1f}" for ms in np.percentile(list(since_capture.values()), (50, 95))),
        *(f"{ms:.1f}" for ms in np.percentile(list(since_sending.values()), (50, 95))),
        f"{cores:.2f}",
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__, epilog="Other options go to 'eartrack track'.")
    parser.add_argument("material", type=Path, help="the folder with video/")
    parser.add_argument("--cameras", type=int, nargs="+", choices=range(1, 5), default=[1, 2, 4])
    parser.add_argument("--seconds", type=float, default=20, help="of each run, from 5")
    given, options = parser.parse_known_args()
    clips = CLIPS[: max(given.cameras)]
    loops = [encode_loop(given.material / "video/ears" / clip) for clip in clips]
    header = (
        *("Cameras", "Skipped", "In the worst camera", "After the start", "Ears in a frame"),
        *("Capture to OSC, median (ms)", "p95", "Camera's sending to OSC, median (ms)", "p95"),
        "Cores used",
    )
    print_table(header, (measure(loops[:n], given.seconds, options) for n in given.cameras))


if __name__ == "__main__":
    main()
