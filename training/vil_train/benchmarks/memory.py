"""Prints the peak resident megabytes of a whole episode, in a process that has no torch."""

import re
import sys
from pathlib import Path

import numpy as np

import vil_nav


def main(bundle: str, device: str, threads: str, panorama_file: str, instruction: str) -> None:
    policy = vil_nav.load_policy(bundle or None, device=device, threads=int(threads))
    session, panorama = policy.start(instruction), vil_nav.Panorama(**np.load(panorama_file))
    for step in range(15):
        session.step(panorama, vil_nav.Pose(float(step), 0.0, 0.0))
    # getrusage would count the parent's peak too.
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(round(int(peak_kib) * 1024 / 1e6))


if __name__ == "__main__":
    main(*sys.argv[1:])
