"""The glyph, the words and the colour for each state that a shell can be in."""

from math import ceil
from typing import NamedTuple

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Attention, Doubt, ShellRecord, ShellState
from agentcore_tui.protocol.failures import Recovery
from agentcore_tui.roster import Slots, Standing
from agentcore_tui.text import age, duration
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.chats import Chat

ATTACHED, DETACHED, ELSEWHERE, GONE, FREE = "●", "○", "◐", "◌", "·"
CONNECTING, ATTENTION, NEW_OUTPUT, STUCK, ENDED, NEXT_OUT = "↻", "!", "*", "?", "✕", "⚠"
HELPER, QUIET, FINISHED, FAILED = "⇅", "…", "✓", "✗"

LEGEND = (
    (f"{ATTACHED}  {NEW_OUTPUT}", "Attached here; still working, while hidden"),
    (ATTENTION, "A program asks you something, or rang for you"),
    (f"{FAILED}  {FINISHED}", "Its command failed, with this status; it succeeded, in this time"),
    (QUIET, "It was busy and has gone quiet"),
    (f"{CONNECTING}  {STUCK}", "Connecting by itself; waiting for your say"),
    (DETACHED, "Detached and running, with the time since"),
    (ELSEWHERE, "Taken by another client"),
    (HELPER, "A helper shell, which copies files or forwards ports"),
    (GONE, "Probably gone: its VM idled out or reached its lifetime"),
    (
        NEXT_OUT,
        "Evicted by one more shell; underlined and “next out” when the session is nearly full",
    ),
    (f"{ENDED}  {FREE}", "Finished; a free slot"),
)
_NEARLY_FULL = 2
_ATTENTIONS = {
    Attention.CALLED: (ATTENTION, "$warning"),
    Attention.FAILED: (FAILED, "$error"),
    Attention.QUIET: (QUIET, "$warning"),
    Attention.FINISHED: (FINISHED, "$success"),
    Attention.WORKING: (NEW_OUTPUT, "$accent"),
}
_DOUBTS = {
    Doubt.OTHER_CLIENT: "other client",
    Doubt.MAYBE_EVICTED: "may be evicted",
    Doubt.MAYBE_GONE: "may be gone",
}


class Badge(NamedTuple):
    glyph: str
    words: str
    style: str
    figure: str = ""
    """A status or a time, which follows the glyph where there is no room for the words."""


def of_attention(attention: Attention) -> Badge:
    glyph, style = _ATTENTIONS[attention]
    return Badge(glyph, attention, style)


def _with_ending(badge: Badge, status: int | None, seconds: int | None) -> Badge:
    if status:
        return badge._replace(words=f"status {status}", figure=str(status))
    if status == 0 and seconds is not None:
        took = duration(seconds) if seconds else "<1s"
        return badge._replace(words=f"took {took}", figure=took.replace(" ", ""))
    return badge


def of_chat(chat: Chat) -> Badge | None:
    if chat.attention is Attention.FINISHED:
        return _with_ending(of_attention(chat.attention), 0, chat.seconds)
    return of_attention(chat.attention) if chat.attention else None


def of_tab(tab: Tab, now: float) -> Badge:
    state = tab.shell.state
    match state.phase:
        case Phase.ATTACHED if tab.shell.keys_are_waiting:
            return Badge(CONNECTING, "keys waiting", "$warning")
        case Phase.ATTACHED if tab.marks.question:
            return of_attention(Attention.CALLED)._replace(words=tab.marks.question.text)
        case Phase.ATTACHED if tab.marks.attention:
            return _with_ending(of_attention(tab.marks.attention), *tab.marks.ending)
        case Phase.ATTACHED:
            return Badge(ATTACHED, "", "$success")
        case Phase.OPENING:
            return Badge(CONNECTING, f"connecting {duration(now - state.since)}", "$accent")
        case Phase.WAITING if state.failure and state.failure.recovery is Recovery.NEW_CREDENTIALS:
            return Badge(CONNECTING, "needs login", "$warning")
        case Phase.WAITING:
            wait = max(ceil((state.retry_at or now) - now), 1)
            return Badge(CONNECTING, f"retry in {wait}s", "$warning")
        case Phase.RECONNECTING:
            return Badge(CONNECTING, "reconnecting", "$warning")
        case Phase.PAUSED:
            return Badge(STUCK, "paused", "$warning")
        case Phase.TAKEN:
            return Badge(ELSEWHERE, "other client", "$warning")
        case Phase.FAILED:
            return Badge(ENDED, "refused", "$error")
        case Phase.EXITED | Phase.KILLED:
            return Badge(ENDED, "exited", "$muted")
    return Badge(DETACHED, "detached", "")


def next_out(slots: Slots) -> ShellRecord | None:
    """The shell that would be evicted, once that is near enough to matter."""
    is_nearly_full = slots.capacity - len(slots.taken) <= _NEARLY_FULL
    return next(iter(slots.eviction_candidates), None) if is_nearly_full else None


def of_entry(slots: Slots, shell: ShellRecord, tab: Tab | None) -> Badge:
    standing = slots.standing(shell)
    if standing is Standing.FINISHED:
        return Badge(ENDED, _how_it_finished(shell), "$muted")
    if standing is Standing.PROBABLY_GONE:
        return Badge(GONE, standing.value, "$muted")
    if tab:
        return of_tab(tab, slots.now)
    if shell.is_held:
        return Badge(DETACHED, standing.value, "")
    since = age(slots.now - shell.changed_at)
    if shell is next_out(slots) and shell.doubt is not Doubt.MAYBE_GONE:
        if slots.is_full:
            return Badge(DETACHED, f"{since} next {NEXT_OUT}", "$warning")
        return Badge(DETACHED, f"next out, {since}", "")
    return Badge(DETACHED, _DOUBTS[shell.doubt] if shell.doubt else since, "")


def _how_it_finished(shell: ShellRecord) -> str:
    if shell.state is ShellState.EXITED and shell.note:
        return shell.note.replace(" status", "").removeprefix("killed by ")
    if shell.state is ShellState.EVICTED and shell.doubt:
        return "probably evicted"
    return shell.note or shell.state
