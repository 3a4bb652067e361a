"""The files of a session that outlive its VM."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

from agentcore_tui.local.settings import Settings
from agentcore_tui.local.targets import ACCOUNT, REGION, Target

MOUNT_PATH = "/mnt/data"
_PROVIDER = f"arn:aws:bedrock-agentcore:{REGION}:{ACCOUNT}:capacity-provider/local-0123456789"


def configuration(settings: Settings, target: Target) -> dict[str, Any]:
    """What describing `target` says of its storage."""
    described: dict[str, Any] = {}
    if target.has_capacity_provider(settings):
        described["capacityProviderConfiguration"] = {"capacityProviderArn": _PROVIDER}
    if settings.storage == "volume" and described:
        volume = {"volumeName": "data", "mountPath": MOUNT_PATH}
        described["filesystemConfigurations"] = [{"capacityProviderVolume": volume}]
    elif settings.storage != "none":
        described["filesystemConfigurations"] = [{"sessionStorage": {"mountPath": MOUNT_PATH}}]
    return described


def leave_unmounted(home: Path) -> None:
    """Make the mount's folder ordinary disk, as it is until the agent has been invoked."""
    (home / MOUNT_PATH.lstrip("/")).mkdir(parents=True)


class Disks:
    """A folder for each session, kept until the service stops."""

    def __init__(self) -> None:
        self.root: Path | None = None

    def mount(self, target: Target, session_id: str, home: Path) -> None:
        """The real /mnt is not ours to write in, so the mount appears under `home`."""
        self.root = self.root or Path(tempfile.mkdtemp(prefix="agentcore-storage-"))
        disk = self.root / hashlib.sha256(f"{target.arn} {session_id}".encode()).hexdigest()
        disk.mkdir(exist_ok=True)
        place = home / MOUNT_PATH.lstrip("/")
        place.parent.mkdir()
        place.symlink_to(disk)
