"""Opening and reattaching shells, asking first wherever that could cost something."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import (
    Arn,
    Auth,
    Doubt,
    Kind,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    UserError,
    new_session_id,
    new_shell_id,
)
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.text import age, counted
from agentcore_tui.workspace import ending
from agentcore_tui.workspace.directory import DEFAULT_ENDPOINT
from agentcore_tui.workspace.frontend import Choice, Question
from agentcore_tui.workspace.slots import Slots, Standing
from agentcore_tui.workspace.tab import Tab
from agentcore_tui.workspace.workspace import Workspace

_NEW_VM = "Connecting to a stopped session starts a new billed VM, with none of the old shells."


@dataclass(frozen=True)
class Request:
    """A shell as the user names it. Ids left out are generated."""

    arn: Arn
    session_id: str | None = None
    shell_id: str | None = None
    qualifier: str | None = None
    auth: Auth | None = None
    profile: str | None = None
    """Only one that the user named for this request."""


def describe_session(workspace: Workspace, request: Request) -> SessionRecord:
    """The request's session: the roster's record of it, or a new one that is not yet stored."""
    key = SessionKey(request.arn, request.session_id or new_session_id())
    known = workspace.ledger.sessions.get(key)
    if known is None:
        listed = next((t for t in workspace.directory.targets if t.arn == request.arn), None)
        if listed and listed.status != "READY":
            raise UserError(f"{listed.name} is {listed.status}. Shells open only once it is READY.")
        return SessionRecord(
            key,
            used_at=workspace.clock.now(),
            qualifier=request.qualifier,
            profile=request.profile or workspace.directory.profile,
            auth=request.auth,
            joined=request.session_id is not None,
        )
    endpoint = known.qualifier or DEFAULT_ENDPOINT
    if request.qualifier not in (None, endpoint):
        raise UserError(
            f"Session {known.label} runs on the endpoint {endpoint}, not {request.qualifier}. "
            "Leave the qualifier out, or use another session."
        )
    return replace(known, auth=request.auth or known.auth, profile=request.profile or known.profile)


def open_request(workspace: Workspace, request: Request) -> None:
    session = describe_session(workspace, request)
    workspace.ledger.add(session)
    if not any(tab.link.phase.is_active for tab in workspace.tabs_of(session.key)):
        workspace.gateway.propose(session)
    workspace.select(session.key)
    if request.shell_id and ShellKey(session.key, request.shell_id) in workspace.ledger.shells:
        reattach(workspace, ShellKey(session.key, request.shell_id))
    else:
        new_shell(workspace, session.key, request.shell_id)


def new_session(workspace: Workspace, arn: Arn, qualifier: str | None = None) -> None:
    open_request(workspace, Request(arn, qualifier=qualifier))


def join(workspace: Workspace, request: Request) -> None:
    if SessionKey(request.arn, request.session_id or "") in workspace.ledger.sessions:
        open_request(workspace, request)
        return
    body = [f"With no session id, this starts a new billed VM of {request.arn.name}."]
    if request.session_id:
        body = [
            f"This machine does not know session {request.session_id} of {request.arn.name}.",
            "If the service does not know it either, joining starts a new billed VM.",
        ]
    if request.session_id and request.shell_id:
        body.append(f"Whoever holds shell {request.shell_id} will be disconnected.")
    proceed = Choice("y", "Join", partial(open_request, workspace, request))
    workspace.frontend.ask(Question("Join this session?", body, [proceed]))


def record_shell(workspace: Workspace, session: SessionKey, shell_id: str | None) -> ShellKey:
    """Write a shell's ids down. This always comes before connecting."""
    taken = {shell.label for shell in workspace.ledger.shells_of(session)}
    names = (f"shell-{number}" for number in range(1, len(taken) + 2))
    name = shell_id or next(name for name in names if name not in taken)
    key, now = ShellKey(session, shell_id or new_shell_id()), workspace.clock.now()
    workspace.ledger.add(ShellRecord(key, name, created_at=now, changed_at=now))
    return key


def new_shell(workspace: Workspace, session: SessionKey, shell_id: str | None = None) -> None:
    def start() -> None:
        _require_tab(workspace, session)
        key = record_shell(workspace, session, shell_id)
        record = workspace.ledger.sessions[session]
        may_exist = shell_id and (record.joined or record.active_at)
        workspace.attach(key, Expectation.EITHER if may_exist else Expectation.NEW)

    _require_tab(workspace, session)
    slots = workspace.slots(session)
    if slots.why_stopped and not slots.held:
        body = [f"The VM of {slots.session.label} {slots.why_stopped}.", _NEW_VM]
        workspace.frontend.ask(Question("Start a new VM?", body, [Choice("y", "Start it", start)]))
    else:
        make_room(workspace, session, start)


def _why_no_tab(workspace: Workspace, session: SessionKey) -> str | None:
    workspace.ledger.refresh()
    if session not in workspace.ledger.sessions:
        return "This session is no longer in the roster. Join it again by its id."
    if len(workspace.slots(session).held) >= ATTACHED_SHELLS:
        return f"The service allows {ATTACHED_SHELLS} attached shells a session. Detach one first."
    if len(workspace.tabs_of(session)) >= ATTACHED_SHELLS:
        return f"A session has at most {ATTACHED_SHELLS} tabs. Close one first."
    return None


def _require_tab(workspace: Workspace, session: SessionKey) -> None:
    if reason := _why_no_tab(workspace, session):
        raise UserError(reason)


def make_room(workspace: Workspace, session: SessionKey, start: Callable[[], None]) -> None:
    """Call `start`, which adds a shell; if the session is full, only once the user has chosen."""
    slots = workspace.slots(session)
    if not slots.is_full:
        start()
        return

    async def end_and_start(key: ShellKey) -> None:
        await ending.kill(workspace, key)
        start()

    def choose_one_to_end() -> None:
        choices = [
            Choice(
                "",
                f"{workspace.label_of(shell.key)} (detached {age(slots.now - shell.changed_at)})",
                partial(lambda key: workspace.run(end_and_start(key)), shell.key),
            )
            for shell in slots.detached
        ]
        body = ["It is killed, with everything running in it, and the new shell opens."]
        workspace.frontend.ask(Question("End which shell?", body, choices))

    title = f"The session is full: {len(slots.kept)}/{slots.capacity}"
    end_another = Choice("e", "End a shell of your choice instead", choose_one_to_end)
    if session.arn.kind is Kind.RUNTIME:
        body = ["A runtime keeps 10 shells, detached ones included, and refuses an eleventh."]
        workspace.frontend.ask(Question(title, body, [end_another]))
    else:
        go_on = Choice("y", "Go on and evict it", start)
        workspace.frontend.ask(Question(title, _eviction(workspace, slots), [go_on, end_another]))


def _eviction(workspace: Workspace, slots: Slots) -> list[str]:
    likeliest, *others = (workspace.label_of(shell.key) for shell in slots.eviction_candidates)
    body = [f"For a new shell the service will evict {likeliest}, killing what runs in it."]
    body += [f"If it goes by age and not by time detached, it evicts {other}." for other in others]
    return body


def reattach(workspace: Workspace, key: ShellKey) -> None:
    if tab := workspace.open_tab(key):
        workspace.focus(tab)
        return
    workspace.ledger.refresh()
    slots, shell = workspace.slots(key.session), workspace.record_of(key)
    name, standing = workspace.label_of(key), slots.standing(shell)
    proceed: Callable[[], None] = partial(_attach_or_swap, workspace, key)
    label = "Connect anyway"
    if standing is Standing.ELSEWHERE or (
        standing is Standing.DETACHED and shell.doubt is Doubt.OTHER_CLIENT
    ):
        holder = "Another window holds" if shell.holder else "Another client may hold"
        label = "Take it"
        title, body = f"Take {name}?", [f"{holder} it, and will be disconnected."]
    elif standing is Standing.PROBABLY_GONE:
        title, body = f"{name} is probably gone", [f"Its VM {slots.why_stopped}.", _NEW_VM]
    elif standing is Standing.FINISHED:
        title = f"{name} is listed as {shell.state}"
        body = ["If it is gone, the service makes a new shell under its id.", _NEW_VM]
        proceed = partial(make_room, workspace, key.session, proceed)
    else:
        proceed()
        return
    workspace.frontend.ask(Question(title, body, [Choice("y", label, proceed)]))


def _attach(workspace: Workspace, key: ShellKey) -> None:
    started = workspace.record_of(key).started
    workspace.attach(key, Expectation.EXISTING if started else Expectation.EITHER)


def _attach_or_swap(workspace: Workspace, key: ShellKey) -> None:
    tabs, reason = workspace.tabs_of(key.session), _why_no_tab(workspace, key.session)
    shell = workspace.ledger.shells.get(key)
    takes_a_place = shell and shell.state is ShellState.ATTACHED and len(tabs) < ATTACHED_SHELLS
    if reason is None or takes_a_place:
        _attach(workspace, key)
        return
    if not tabs:
        raise UserError(reason)

    async def swap(tab: Tab) -> None:
        workspace.close_tab(tab)
        await tab.link.settled()
        _attach(workspace, key)

    choices = [
        Choice(str(number % 10), tab.label, partial(lambda tab: workspace.run(swap(tab)), tab))
        for number, tab in enumerate(tabs, 1)
    ]
    body = [f"A session has room for {ATTACHED_SHELLS} attached shells. It keeps running."]
    workspace.frontend.ask(Question("Detach which shell to make room?", body, choices))


def reattachable(workspace: Workspace, session: SessionKey) -> list[ShellRecord]:
    """The detached shells that there is room for, in their last tab order."""
    slots = workspace.slots(session)
    room = ATTACHED_SHELLS - max(len(slots.held), len(workspace.tabs_of(session)))
    shells = [
        shell
        for shell in slots.detached
        if shell.doubt is not Doubt.OTHER_CLIENT and not workspace.open_tab(shell.key)
    ]
    shells.sort(key=lambda shell: (shell.position is None, shell.position or 0))
    return shells[: max(room, 0)]


def reattach_session(workspace: Workspace, session: SessionKey) -> None:
    def attach_all() -> None:
        shells = reattachable(workspace, session)
        for shell in shells:
            _attach(workspace, shell.key)
        if shells and (first := workspace.open_tab(shells[0].key)):
            workspace.focus(first)

    workspace.ledger.refresh()
    if session not in workspace.ledger.sessions or not reattachable(workspace, session):
        raise UserError("This session has no detached shell that there is a tab for.")
    slots = workspace.slots(session)
    if slots.why_stopped:
        title = f"{counted(len(slots.detached), 'shell')}, probably gone"
        body = [f"The VM of {slots.session.label} {slots.why_stopped}.", _NEW_VM]
        workspace.frontend.ask(Question(title, body, [Choice("y", "Connect anyway", attach_all)]))
    else:
        attach_all()


def retry(workspace: Workspace, tab: Tab) -> None:
    """Connect a tab now. One answer does for all the paused tabs of its session."""
    if tab.link.phase.is_over or tab.link.phase is Phase.ATTACHED:
        return
    if tab.key not in workspace.ledger.shells:
        raise UserError("This shell is no longer in the roster. Close its tab.")
    paused = [other for other in workspace.tabs_of(tab.key.session) if _is_paused(other)]
    for other in dict.fromkeys([tab, *paused] if _is_paused(tab) else [tab]):
        other.connect()


def _is_paused(tab: Tab) -> bool:
    return tab.link.phase is Phase.PAUSED
