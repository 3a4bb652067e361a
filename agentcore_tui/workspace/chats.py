"""Each session's conversation with its agent. It is held in memory only."""

import asyncio
from collections.abc import Iterator
from itertools import takewhile

from agentcore_tui.clock import Clock
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import NOT_SENT
from agentcore_tui.model import Attention, Notice, SessionKey
from agentcore_tui.roster import Roster
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.audience import Audience

_MOST_CHARACTERS = 4_000_000
_MOST_EVENTS = 5_000
# Each new word copies the text that it joins.
_LONGEST_JOINED = 256 * 1024
_UNREAD_SECONDS = 7 * 86_400


class Chat:
    """The events so far, with the pieces of each text joined, and the mark of the last answer."""

    def __init__(self, key: SessionKey) -> None:
        self.key = key
        self.events: list[AgentEvent] = []
        self.dropped = 0
        """How many of the oldest events have made room."""
        self.heard: Signal[[AgentEvent]] = Signal()
        self.answering: asyncio.Task[None] | None = None
        self.watchers: set[object] = set()
        """The panes in view and the commands that are reading it."""
        self.attention: Attention | None = None
        self.since = 0.0
        """When the last answer began, and then when it ended."""
        self.seconds: int | None = None
        """How long the last answer took."""
        self.draft = ""
        self._characters = 0

    def add(self, event: AgentEvent) -> None:
        last = self.events[-1] if self.events else event.replaced(kind="end")
        goes_on = event.kind == last.kind and event.kind in ("text", "reasoning")
        if goes_on and len(last.text) < _LONGEST_JOINED:
            self.events[-1] = AgentEvent(last.kind, last.text + event.text)
        else:
            self.events.append(event)
        self._characters += len(event.text)
        while len(self.events) > 1 and (
            self._characters > _MOST_CHARACTERS or len(self.events) > _MOST_EVENTS
        ):
            self._characters -= len(self.events.pop(0).text)
            self.dropped += 1
        self.heard.send(event)

    @property
    def is_unread(self) -> bool:
        return bool(self.attention and self.attention.awaits_user)

    @property
    def awaited_tool(self) -> AgentEvent | None:
        """The inline function for whose result the agent is waiting, if it is just one."""
        newest_first = reversed(self.events)
        while (end := next(newest_first, None)) and end.reason == NOT_SENT:
            next(newest_first, None)  # Its prompt, which the agent never had.
        if not end or end.reason != "tool_use":
            return None
        answer = list(_up_to_prompt(newest_first))
        answered = {event.tool_id for event in answer if event.kind == "tool_result"}
        tools = [it for it in answer if it.kind == "tool" and it.tool_id not in answered]
        return tools[0] if len(tools) == 1 else None

    def tool_name(self, tool_id: str) -> str | None:
        return next((it.name for it in reversed(self.events) if it.tool_id == tool_id), None)

    def last_answer(self) -> Iterator[AgentEvent]:
        """Return the events since the last prompt, the newest first."""
        return _up_to_prompt(reversed(self.events))


class Chats:
    def __init__(self, roster: Roster, audience: Audience, clock: Clock) -> None:
        self._roster = roster
        self._audience = audience
        self._clock = clock
        self._chats: dict[SessionKey, Chat] = {}
        self.changed: Signal[[]] = Signal()
        """A mark has changed."""
        self.answered_unseen: Signal[[Notice]] = Signal()
        self.takes_messages = True
        """False once a restart can no longer wait for an answer."""

    def of(self, key: SessionKey) -> Chat:
        if key not in self._chats:
            self._chats[key] = Chat(key)
        return self._chats[key]

    def find(self, key: SessionKey | None) -> Chat | None:
        return self._chats.get(key) if key else None

    @property
    def all(self) -> list[Chat]:
        return [chat for key, chat in self._chats.items() if key in self._roster.sessions]

    @property
    def unread(self) -> list[Chat]:
        return [chat for chat in self.all if chat.is_unread]

    @property
    def is_worth_holding(self) -> bool:
        """Whether one is unread, or could go on in the VM that has heard it so far."""
        return any(
            self._clock.now() - chat.since < _UNREAD_SECONDS
            if chat.is_unread
            else chat.events and not self._roster.slots(chat.key).why_stopped
            for chat in self.all
        )

    def awaited_tool(self, key: SessionKey) -> AgentEvent | None:
        """Return the function whose result the agent waits for, unless its VM has stopped."""
        tool = self.of(key).awaited_tool if key in self._roster.sessions else None
        return tool if tool and not self._roster.slots(key).why_stopped else None

    def drop_forgotten(self) -> None:
        known = self._roster.sessions
        self._chats = {k: it for k, it in self._chats.items() if k in known or it.answering}

    def watch(self, chat: Chat, watcher: object, *, is_looking: bool) -> None:
        if not is_looking:
            chat.watchers.discard(watcher)
            return
        chat.watchers.add(watcher)
        if chat.is_unread:
            chat.attention = None
            self.changed.send()

    def begin(self, chat: Chat, prompt: str, answering: asyncio.Task[None]) -> None:
        chat.answering, chat.attention, chat.since = answering, Attention.WORKING, self._clock.now()
        chat.add(AgentEvent("prompt", prompt))
        self.changed.send()

    def finish(self, chat: Chat, end: AgentEvent) -> None:
        now = self._clock.now()
        chat.answering, chat.seconds, chat.since = None, int(now - chat.since), now
        chat.add(end)
        mark, words = _mark_for(end)
        chat.attention = None if chat.watchers else mark
        if chat.attention and (session := self._roster.sessions.get(chat.key)):
            notice = Notice(f"The agent of session {session.label} {words}.")
            self._audience.alert(chat.key, notice, is_marked=True)
            self.answered_unseen.send(notice)
        self.changed.send()


def _up_to_prompt(newest_first: Iterator[AgentEvent]) -> Iterator[AgentEvent]:
    return takewhile(lambda event: event.kind != "prompt", newest_first)


def _mark_for(end: AgentEvent) -> tuple[Attention, str]:
    if end.reason == "tool_use":
        return Attention.CALLED, "needs you"
    if end.failed:
        return Attention.FAILED, "did not finish its answer"
    return Attention.FINISHED, "has answered"
