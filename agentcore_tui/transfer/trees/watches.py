"""The syncs that keep going as files change."""

from agentcore_tui.background import TaskSet, cancel_once
from agentcore_tui.transfer.trees.request import SyncRequest, Watch
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.workspace import Workspace


class Watches:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._tasks = TaskSet()
        self.all: list[Watch] = []

    def begin(self, workspace: Workspace, wanted: SyncRequest) -> Watch:
        """Watch a pair of folders, in place of any watch that they have in that direction."""
        from agentcore_tui.transfer.trees.watching import keep_in_step

        for other in self.of(wanted):
            self.end(other)
        self.all.append(watch := Watch(workspace, wanted))
        watch.task = self._tasks.start(keep_in_step(watch))
        watch.task.add_done_callback(lambda _: self.end(watch))
        self._core.changed.send()
        return watch

    def of(self, wanted: SyncRequest) -> list[Watch]:
        way = wanted.folders, wanted.is_upload
        return [each for each in self.all if (each.wanted.folders, each.wanted.is_upload) == way]

    def end(self, watch: Watch) -> None:
        if watch in self.all and watch.task:
            self.all.remove(watch)
            cancel_once(watch.task)
            self._core.changed.send()

    async def close(self) -> None:
        await self._tasks.end()
