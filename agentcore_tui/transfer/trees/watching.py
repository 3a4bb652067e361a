"""Keeping one pair of folders in step, for as long as its session runs."""

import asyncio
import contextlib

from agentcore_tui.errors import NetworkError, NoRoomError, UserError
from agentcore_tui.model import HelperPurpose, Level, Notice
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.text import printable
from agentcore_tui.transfer.trees.matching import Matched
from agentcore_tui.transfer.trees.noticing import Notifications
from agentcore_tui.transfer.trees.request import Watch
from agentcore_tui.transfer.trees.syncing import Pair, pair_of
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.helpers.supervised import HelperError

_LOOK_SECONDS = 1.0
_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5.0
# A source that is being removed must be seen to be empty, and not be followed there file by file.
_BEFORE_DELETING_SECONDS = 1.0
_MOST_TOLD = 3


async def keep_in_step(watch: Watch) -> None:
    """Sync until cancelled, or until it cannot go on. It keeps no VM awake, and starts none."""
    core, wanted = watch.workspace.core, watch.wanted
    watcher = _Watcher(watch)
    try:
        with watcher.here.listening() if wanted.is_upload else contextlib.nullcontext():
            if wanted.is_upload:  # Or a change behind the first look would go unnoticed.
                await watcher.here.is_listening.wait()
            while wanted.session in core.roster.sessions:
                if why := why_stopped(core.roster.slots(wanted.session)):
                    raise UserError(why)
                await watcher.run_while_awake()
    except UserError as error:
        notice = Notice(f"No longer syncing {watch.name}. {error}", Level.WARNING)
        if (session := core.roster.sessions.get(wanted.session)) and not session.stopped:
            core.audience.alert(wanted.session, notice)
        else:  # The user has stopped it.
            core.audience.remark(notice)


class _Watcher:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._core = watch.workspace.core
        self._session = watch.wanted.session
        self._has_written = False
        self.here = Notifications(watch.wanted.here)

    async def run_while_awake(self) -> None:
        """Where nothing else keeps the VM awake, connect only when there is something to send."""
        watch, core = self._watch, self._core
        if not (
            (self._is_awake or self.here.has_news.is_set())
            and core.helpers.is_surely_running(self._session)
        ):
            self._pause(not watch.wanted.is_upload)
            await asyncio.sleep(_LOOK_SECONDS)
            return
        try:
            async with pair_of(watch.workspace, watch.wanted, HelperPurpose.WATCH) as pair:
                self._pause(False)
                self.here.take()
                await self._sync(pair)
                self.here.ignored = pair.ignored
                while self._is_awake:
                    if await self._has_changed(pair):
                        await self._sync(pair)
        except (HelperError, FailureError, NetworkError, NoRoomError):
            self._pause(True)
            if watch.wanted.is_upload:
                self.here.has_news.set()
            await core.clock.sleep(_RETRY_SECONDS)

    @property
    def _is_awake(self) -> bool:
        return self._core.helper_pool.is_awake(self._session)

    def _pause(self, is_paused: bool) -> None:
        if self._watch.is_paused != is_paused:
            self._watch.is_paused = is_paused
            self._core.changed.send()

    async def _has_changed(self, pair: Pair) -> bool:
        """Wait a little for a change to the source, and have what changed listed again."""
        source = pair.source
        # Looking at what was just written now spares the next change that wait.
        is_due = bool(source.unsettled or pair.destination.unsettled or self._has_written)
        if not self._watch.wanted.is_upload:
            await asyncio.sleep(max(_POLL_SECONDS, source.rest_seconds))
            changed = await source.poll()
        else:
            await self._core.clock.wait(self.here.has_news, _LOOK_SECONDS)
            changed = source.forget_around(self.here.take())
        pair.destination.forget(changed)
        return bool(changed) or is_due

    async def _sync(self, pair: Pair) -> None:
        async with pair.turn():
            found = await pair.compare(matched := Matched())
            while found.removals or found.superseded:
                before = pair.source.entries.keys()
                await asyncio.sleep(_BEFORE_DELETING_SECONDS)
                pair.source.forget()
                found = await pair.compare(matched := Matched())
                if before <= pair.source.entries.keys():
                    break
            await pair.apply(found, matched)
        self._has_written = bool(matched.copied or matched.deleted)
        self._tell(pair, matched)

    def _tell(self, pair: Pair, matched: Matched) -> None:
        troubles = pair.troubles(matched)
        news, self._watch.troubles = sorted(troubles - self._watch.troubles), troubles
        if news:
            more = f" There are {len(news) - _MOST_TOLD:,} more." if len(news) > _MOST_TOLD else ""
            text = printable(f"Not synced: {' '.join(news[:_MOST_TOLD])}{more}")
            self._core.audience.alert(self._session, Notice(text, Level.WARNING))
        self._core.changed.send()
