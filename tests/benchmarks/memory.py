"""The resident memory of `runci serve` and its children."""

import subprocess

from tests.benchmarks.report import Row
from tests.processes import family_of

LIMIT_MB = 80
FLAT = 1.05


def processes_of(serve):
    """Pids by name."""
    pids = {"serve": serve.process.pid} | {event["process"]: event["pid"] for event in serve.events("process started")}
    # granian serves from a child. Where that is spawned rather than forked, a small helper runs beside it.
    children = resident({pid: pid for pid in family_of(pids["web"]) - {pids["web"]}})
    return pids | {"web's child": max(children, key=children.get)}


def resident(pids):
    """MB by name. A process that has died has no size."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,rss="], capture_output=True, text=True, check=True).stdout
    sizes = {int(pid): int(kibibytes) * 1024 / 1e6 for pid, kibibytes in map(str.split, listing.splitlines())}
    return {name: sizes.get(pid, 0) for name, pid in pids.items()}


def memory_rows(samples):
    return [_row(name, [sample[name] for sample in samples]) for name in sorted(samples[0])]


def _row(name, sizes):
    # Threads and connections are made on first use, so growth is judged from a tenth of the way in.
    start, warm, end, peak = sizes[0], sizes[len(sizes) // 10], sizes[-1], max(sizes)
    return Row(
        f"Memory of {name}: idle, a tenth in, end, peak",
        f"under {LIMIT_MB} MB, and flat",
        f"{start:.1f}, {warm:.1f}, {end:.1f}, {peak:.1f} MB",
        peak < LIMIT_MB and 0 < end <= FLAT * warm,
    )
