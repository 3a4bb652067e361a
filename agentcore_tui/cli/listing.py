"""A shell as `ls` shows it, and a session as `sessions` does."""

from datetime import UTC, datetime

from agentcore_tui.model import ShellRecord, ShellState
from agentcore_tui.roster import Slots, Standing, kept
from agentcore_tui.roster.overview import Overview


def state_of(slots: Slots, shell: ShellRecord) -> str:
    if slots.standing(shell) is Standing.KEPT:
        return ShellState.DETACHED
    return "connecting" if shell.holder and shell.state is ShellState.DETACHED else shell.state


def state_in_words(slots: Slots, shell: ShellRecord) -> str:
    if slots.standing(shell) is Standing.PROBABLY_GONE:
        return f"{shell.state}, probably gone"
    return state_of(slots, shell) + ", kept" * _is_kept(slots, shell)


def _is_kept(slots: Slots, shell: ShellRecord) -> bool:
    return shell.state.holds_slot and bool(kept.briefly(slots))


def describe(slots: Slots, shell: ShellRecord) -> dict[str, object]:
    session = slots.session
    return {
        "target": str(session.key.arn),
        "session_id": session.key.session_id,
        "shell_id": shell.key.shell_id,
        "name": shell.label,
        "state": state_of(slots, shell),
        "since": _moment(shell.changed_at),
        "probably_gone": slots.standing(shell) is Standing.PROBABLY_GONE,
        "kept": _is_kept(slots, shell),
        "doubt": shell.doubt,
        "note": shell.note,
        "session_name": session.label,
        "qualifier": session.qualifier,
        "profile": session.profile,
        "region": session.key.arn.region,
    }


def describe_session(row: Overview) -> dict[str, object]:
    session = row.session
    return {
        "name": session.label,
        "target": str(session.key.arn),
        "session_id": session.key.session_id,
        "state": row.state,
        "shells": row.shells,
        "uptime_seconds": None if row.uptime is None else int(row.uptime),
        "idle_seconds": None if row.idle is None else int(row.idle),
        "kept": row.is_kept,
        "kept_until": row.kept_until and _moment(row.kept_until),
        "attention": row.attention,
        "qualifier": session.qualifier,
        "profile": session.profile,
        "region": session.key.arn.region,
    }


def _moment(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
