"""A VM's own view of /proc and /dev/shm. VMs are folders that share this computer's processes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

_PROCESSES, _BOOT_ID = "/proc/[0-9]*", "/proc/sys/kernel/random/boot_id"
_SHARED_MEMORY = "/dev/shm/"


def needs_confining(arguments: Sequence[str]) -> bool:
    return any(_PROCESSES in argument or _BOOT_ID in argument for argument in arguments)


def confine(
    arguments: Sequence[str],
    folder: Path,
    boot_id: str,
    processes: Iterable[int],
    shared_memory: Path,
) -> list[str]:
    """Point the list of all processes, and the boot id, at stand-ins made in `folder`."""
    (folder / "boot_id").write_text(f"{boot_id}\n")
    for pid in processes:
        (folder / str(pid)).symlink_to(f"/proc/{pid}")
    return [
        argument.replace(_SHARED_MEMORY, f"{shared_memory}/")
        .replace(_PROCESSES, f"{folder}/[0-9]*")
        .replace(_BOOT_ID, f"{folder}/boot_id")
        for argument in arguments
    ]
