"""Copies and forwards, as the status line shows them."""

from textual.content import Content

from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.text import age, byte_size, counted
from agentcore_tui.transfer.jobs import CopyJob
from agentcore_tui.transfer.trees.request import Watch
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import clickable, hint, plain, shortened
from agentcore_tui.ui.state import WindowState

_LONGEST_NAME = 16
_MOST_SHOWN = 2
_OFFER_SECONDS = 60


def progress_parts(state: WindowState) -> list[Content]:
    return [_progress(job) for job in state.jobs.copies[:_MOST_SHOWN]]


def job_parts(state: WindowState) -> list[Content]:
    jobs, selected, keys_for = state.jobs, state.tabs.selected, state.keymap.keys_for
    parts = progress_parts(state)
    if parts:
        parts.append(hint(keys_for("cancel_copy"), "cancel", "app.perform('cancel_copy')"))
    elif _offers_path(state):
        parts.append(hint(keys_for("type_path"), "type the path", "app.perform('type_path')"))
    for session, forwarding in jobs.forwardings.items():
        record = state.workspace.roster.sessions.get(session)
        where = f" to {record.label}" if record and session != selected else ""
        words = plain(f"{forwarding} forwarded{where}", "$accent")
        if not forwarding.is_connected:
            words = plain(f"{badges.CONNECTING} {forwarding}{where}", "$warning")
        parts.append(words if where else clickable(words, "app.perform_on_session('forward')"))
    parts += (_watch(each) for each in jobs.watches.all if each.wanted.session == selected)
    if selected and (count := state.workspace.core.helper_pool.count(selected, HelperPurpose.SSH)):
        parts.append(plain(counted(count, "ssh connection"), "$accent"))
    return parts


def carrying_parts(state: WindowState, session: SessionKey) -> list[Content]:
    """Say how old the session's copy is, or else offer to make one."""
    action = "app.perform_on_session('carry')"
    if folder := state.jobs.offers.folder_for(session):
        name = shortened(plain(folder, "$warning"), _LONGEST_NAME)
        offer = hint(state.keymap.keys_for("carry"), "carries it", action)
        return [name + plain(" goes with the VM: ", "$warning") + offer]
    carrier = state.jobs.carrying.loaded(session)
    if not (carrier and (folders := carrier.carried)):
        return []
    name = plain(counted(len(folders), "folder") if len(folders) > 1 else next(iter(folders)))
    oldest = min((each.current_at or 0 for each in folders.values() if each.copies), default=0)
    when = (
        f"carried {age(state.workspace.clock.now() - oldest)} ago" if oldest else "not carried yet"
    )
    glyph, style = (f"{badges.ATTENTION} ", "$warning") if carrier.problems else ("", "$muted")
    return [
        clickable(plain(f"{glyph}{shortened(name, _LONGEST_NAME).plain} {when}", style), action)
    ]


def _watch(watch: Watch) -> Content:
    words, style = "syncing", "$accent"
    if watch.is_paused:
        words, style = "sync paused", "$warning"
    elif watch.troubles:
        words, style = f"{len(watch.troubles):,} not synced", "$warning"
    name = shortened(plain(watch.name, style), _LONGEST_NAME)
    content = (
        plain("↑ " if watch.wanted.is_upload else "↓ ", style) + name + plain(f" {words}", style)
    )
    return clickable(content, "app.perform('cancel_copy')")


def _offers_path(state: WindowState) -> bool:
    uploaded, tab = state.jobs.uploaded, state.tabs.focused
    if not (uploaded and tab and uploaded.session == tab.key.session) or uploaded.is_typed:
        return False
    return state.workspace.clock.now() - uploaded.at < _OFFER_SECONDS


def _progress(job: CopyJob) -> Content:
    report, amount = job.report, "…"
    if total := report.total_bytes:
        amount = f" {min(100 * report.done_bytes // total, 100)}% of {byte_size(total)}"
    arrow = "↑ " if job.request.is_upload else "↓ "
    name = shortened(plain(job.name, "$accent"), _LONGEST_NAME)
    return plain(arrow, "$accent") + name + plain(amount, "$accent")
