"""Timing whole processes. This process stays small, since a child's peak memory starts from it."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
WORK = ROOT / ".bench"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.megabytes:6.0f} MB"


def ours(*arguments):
    return [str(Path(sys.executable).with_name("browsegraph")), *map(str, arguments), "-q"]


def script(name, *arguments):
    return [sys.executable, str(HERE / name), *map(str, arguments)]


def data(name):
    """A seeded input, made on first use."""
    path = WORK / name
    if not path.exists():
        subprocess.run(script("inputs.py", path), check=True)
    return path


def once(command, feeder=None):
    source = subprocess.Popen(feeder, stdout=subprocess.PIPE) if feeder else None
    started = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=WORK, stdin=source and source.stdout, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    if source:
        source.communicate()
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def compare(commands, rounds=3, feeders=None):
    """Each command's median time and highest peak. They take turns, so drift hits all alike."""
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(once(command, (feeders or {}).get(name)))
    costs = []
    for name, measured in runs.items():
        seconds = statistics.median(cost.seconds for cost in measured)
        costs.append(Cost(seconds, max(cost.megabytes for cost in measured)))
        print(f"  {name:<46}{costs[-1]}")
    return costs


def target(what, value, least=None, most=None):
    met = (least is None or value >= least) and (most is None or value <= most)
    bounds = []
    if least is not None:
        bounds.append(f"at least {least:.3g}")
    if most is not None:
        bounds.append(f"at most {most}")
    verdict = f"  ({' and '.join(bounds)}: {'met' if met else 'MISSED'})" if bounds else ""
    print(f"  -> {what}: {value:.2f}{verdict}")
