"""Chooses and describes the device, and counts the copies and launches on it."""

from typing import Any

from . import _checks, _console, _core


def configure(
    *, threads: int | None = None, device: int | None = None, progress: bool | None = None
) -> None:
    """Chooses the number of CPU threads and the number of the GPU, before knode first computes.

    `progress=False` hides the progress of long calls, and can be given at any time.
    """
    if threads is not None or device is not None:
        _core.configure(
            None if threads is None else _checks.integer("'threads'", threads, 1, 512),
            None if device is None else _checks.integer("'device'", device, 0, 1023),
        )
    if progress is not None:
        _console.shows_progress = bool(progress)


def info() -> dict[str, Any]:
    """Returns the back end, the device, the threads, the versions and the build's options."""
    return {"knode": _core.version, **_core.info()}


class Activity:
    """Counts what knode does within a `with` block, on any thread. The counts are set at its end.

    `uploaded`, `downloaded` and `allocated` are in bytes, and `launches` counts kernels. A CPU
    counts its copies as a GPU would. Everything runs more slowly within the block.
    """

    uploaded = downloaded = allocated = launches = 0

    def __enter__(self) -> "Activity":
        _core.start_counting()
        return self

    def __exit__(self, *error: object) -> None:
        self.uploaded, self.downloaded, self.allocated, self.launches = _core.stop_counting()
