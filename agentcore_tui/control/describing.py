"""The roster's records and keys as messages, and back. It is slow to load, as the roster is."""

from datetime import UTC, datetime

from agentcore_tui.control.replies import SessionInfo, ShellInfo
from agentcore_tui.control.requests import SessionId, ShellId
from agentcore_tui.model import SessionKey, ShellKey, ShellRecord, ShellState, parse_arn
from agentcore_tui.roster import Slots, Standing, kept
from agentcore_tui.roster.overview import Overview


def session_key(session: SessionId) -> SessionKey:
    return SessionKey(parse_arn(session.target)[0], session.session_id)


def shell_key(shell: ShellId) -> ShellKey:
    return ShellKey(session_key(shell.session), shell.shell_id)


def session_id(key: SessionKey) -> SessionId:
    return SessionId(str(key.arn), key.session_id)


def shell_id(key: ShellKey) -> ShellId:
    return ShellId(session_id(key.session), key.shell_id)


def describe_shell(slots: Slots, shell: ShellRecord) -> ShellInfo:
    session = slots.session
    return ShellInfo(
        target=str(session.key.arn),
        session_id=session.key.session_id,
        shell_id=shell.key.shell_id,
        name=shell.label,
        state=_state_of(slots, shell),
        since=moment(shell.changed_at),
        probably_gone=slots.standing(shell) is Standing.PROBABLY_GONE,
        kept=shell.state.holds_slot and bool(kept.briefly(slots)),
        doubt=shell.doubt,
        note=shell.note,
        session_name=session.label,
        qualifier=session.qualifier,
        profile=session.profile,
        region=session.key.arn.region,
    )


def describe_session(row: Overview) -> SessionInfo:
    session = row.session
    return SessionInfo(
        name=session.label,
        target=str(session.key.arn),
        session_id=session.key.session_id,
        state=row.state,
        shells=row.shells,
        uptime_seconds=None if row.uptime is None else int(row.uptime),
        idle_seconds=None if row.idle is None else int(row.idle),
        kept=row.is_kept,
        kept_until=moment(row.kept_until) if row.kept_until else None,
        attention=row.attention,
        qualifier=session.qualifier,
        profile=session.profile,
        region=session.key.arn.region,
    )


def _state_of(slots: Slots, shell: ShellRecord) -> str:
    if slots.standing(shell) is Standing.KEPT:
        return ShellState.DETACHED
    return "connecting" if shell.is_held and shell.state is ShellState.DETACHED else shell.state


def moment(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
