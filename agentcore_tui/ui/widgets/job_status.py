"""Copies and forwards, as the status line shows them."""

from textual.content import Content

from agentcore_tui.model import HelperPurpose
from agentcore_tui.text import byte_size, counted
from agentcore_tui.transfer.jobs import CopyJob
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
    if selected and (count := state.workspace.core.helper_pool.count(selected, HelperPurpose.SSH)):
        parts.append(plain(counted(count, "ssh connection"), "$accent"))
    return parts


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
