"""Stop reading before the memory runs out, since Linux would end the process without a word."""

import math
import re
from contextlib import suppress
from pathlib import Path

_SMALL = 50e6  # Bytes that are not worth asking about.
_MEMINFO = Path("/proc/meminfo")
_CONTAINER = Path("/sys/fs/cgroup")


def check_room(n_samples: int) -> None:
    """Refuse to go on if there is no room to join the samples read so far, which copies them."""
    n_bytes = 24 * n_samples
    if n_bytes > _SMALL and n_bytes > _free_bytes():
        raise MemoryError(
            f"The {n_samples:,} samples read so far leave too little memory to go on. Keep them "
            "on disk, with read(..., store=DIR) or --store DIR."
        )


def _free_bytes() -> float:
    free, swap = math.inf, 0
    with suppress(OSError, KeyError):  # Other systems swap, or raise MemoryError themselves.
        machine = _figures(_MEMINFO)
        free, swap = 1024 * machine["MemAvailable"], 1024 * machine["SwapFree"]
    with suppress(OSError, KeyError, ValueError):  # The limit may be "max".
        limit = int((_CONTAINER / "memory.max").read_text())
        free = min(free, limit - _figures(_CONTAINER / "memory.stat")["anon"])
    return free + swap


def _figures(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(\w+):?\s+(\d+)", path.read_text())}
