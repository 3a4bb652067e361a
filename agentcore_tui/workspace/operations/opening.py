"""Opening and reattaching shells, asking first wherever that could cost something."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.errors import NoRoomError, UserError
from agentcore_tui.model import (
    DEFAULT_ENDPOINT,
    Arn,
    Doubt,
    Kind,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    new_session_id,
    new_shell_id,
)
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.protocol.prompts import Surroundings
from agentcore_tui.roster import Roster, Slots, Standing
from agentcore_tui.roster.nicknames import nickname
from agentcore_tui.shell import AttachedShell
from agentcore_tui.text import age, counted
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.operations.ending import Ending
from agentcore_tui.workspace.outcomes import (
    Choose,
    Confirm,
    Done,
    NoRoom,
    Opened,
    Option,
    Outcome,
    Pending,
    when_opened,
)
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.underway import Underway

_NEW_VM = "Connecting to a stopped session starts a new billed VM, with none of the old shells."


class Opening:
    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        gateway: Gateway,
        directory: Directory,
        ending: Ending,
        underway: Underway,
        clock: Clock,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._gateway = gateway
        self._directory = directory
        self._ending = ending
        self._underway = underway
        self._clock = clock

    def describe_session(self, request: Request, *, must_be_ready: bool = True) -> SessionRecord:
        """The roster's record of the request's session, or a new one that is not yet stored."""
        key = SessionKey(request.arn, request.session_id or new_session_id())
        known = self._roster.sessions.get(key)
        if known is None:
            listed = next((t for t in self._directory.targets if t.arn == request.arn), None)
            if must_be_ready and listed and listed.status != "READY":
                raise UserError(
                    f"{listed.name} is {listed.status}. Shells open only once it is READY."
                )
            taken = {session.label for session in self._roster.sessions.values()}
            return SessionRecord(
                key,
                default_name=nickname(key.session_id, taken),
                used_at=self._clock.now(),
                qualifier=request.qualifier,
                profile=request.profile or self._directory.profile,
                auth=request.auth,
                joined=request.session_id is not None,
                is_ours=request.session_id is None,
            )
        endpoint = known.qualifier or DEFAULT_ENDPOINT
        if request.qualifier not in (None, endpoint):
            raise UserError(
                f"Session {known.label} runs on the endpoint {endpoint}, not {request.qualifier}. "
                "Leave the qualifier out, or use another session."
            )
        profile = request.profile or known.profile
        return replace(known, auth=request.auth or known.auth, profile=profile)

    def open_request(self, request: Request) -> Outcome:
        session = self.describe_session(request)
        self._roster.add(session)
        if not any(shell.phase.is_active for shell in self._shells.open_in(session.key)):
            self._gateway.propose(session)
        if request.shell_id and self._roster.shell(ShellKey(session.key, request.shell_id)):
            return self.reattach(ShellKey(session.key, request.shell_id))
        return self.new_shell(session.key, request.shell_id)

    def new_session(self, arn: Arn, qualifier: str | None = None) -> Outcome:
        return self.open_request(Request(arn, qualifier=qualifier))

    def record_shell(self, session: SessionKey, shell_id: str | None) -> ShellKey:
        """Write a shell's ids down. This always comes before connecting."""
        taken = {shell.label for shell in self._roster.shells_of(session)}
        names = (f"shell-{number}" for number in range(1, len(taken) + 2))
        name = shell_id or next(name for name in names if name not in taken)
        key, now = ShellKey(session, shell_id or new_shell_id()), self._clock.now()
        self._roster.add(ShellRecord(key, name, created_at=now, changed_at=now))
        return key

    def new_shell(self, session: SessionKey, shell_id: str | None = None) -> Outcome:
        def start() -> Outcome:
            self._require_place(session)
            key, record = self.record_shell(session, shell_id), self._roster.sessions[session]
            may_exist = shell_id and (record.joined or record.active_at)
            self._shells.open(
                key, Expectation.EITHER if may_exist else Expectation.NEW, self._gateway
            )
            return Opened(key)

        self._require_place(session)
        slots = self._roster.slots(session)
        self._underway.require_no_unconfirmed_stop(session)
        if slots.why_stopped and not slots.held:
            body = [f"The VM of {slots.session.label} {slots.why_stopped}.", _NEW_VM]
            return Confirm("Start a new VM?", body, Option("Start it", start))
        return self.make_room(session, start)

    def new_shell_beside(self, key: ShellKey) -> Outcome:
        """Open a shell in the same session, and in the folder that this one is in."""
        folder = None
        if beside := self._shells.find(key):
            beside.catch_up()
            # One that has only just been opened is still on its way to its folder.
            folder = beside.set_up.surroundings.folder or beside.emulator.working_directory

        def start_there(new: ShellKey) -> None:
            if shell := self._shells.find(new):
                shell.set_up.surroundings = Surroundings(folder)

        return when_opened(self.new_shell(key.session), start_there)

    def make_room(self, session: SessionKey, start: Callable[[], Outcome]) -> Outcome:
        """Call `start`, which adds a shell; if the session is full, once the user has chosen."""
        slots = self._roster.slots(session)
        if not slots.is_full:
            return start()
        title = f"The session is full: {len(slots.taken)}/{slots.capacity}"
        choose = partial(self._choose_one_to_end, slots, start)
        end_one = Option("End a shell of your choice instead", choose)
        if session.arn.kind is Kind.RUNTIME:
            body = ["A runtime keeps 10 shells, detached ones included, and refuses an eleventh."]
            return NoRoom(title, body, None, end_one)
        likeliest, *others = (self._shells.label_of(each.key) for each in slots.eviction_candidates)
        body = [f"For a new shell the service will evict {likeliest}, killing what runs in it."]
        body += [f"If it goes by age and not by time detached, it evicts {o}." for o in others]
        return NoRoom(title, body, Option("Go on and evict it", start), end_one)

    def _choose_one_to_end(self, slots: Slots, start: Callable[[], Outcome]) -> Outcome:
        async def end_and_start(key: ShellKey) -> Outcome:
            await self._ending.kill(key)
            return start()

        label_of = self._shells.label_of
        options = [
            Option(
                f"{label_of(shell.key)} (detached {age(slots.now - shell.changed_at)})",
                partial(Pending, partial(end_and_start, shell.key)),
            )
            for shell in slots.detached
        ]
        body = ["It is killed, with everything running in it, and the new shell opens."]
        return Choose("End which shell?", body, options)

    def reattach(self, key: ShellKey) -> Outcome:
        if self._shells.is_open(key):
            return Opened(key)
        slots, shell = self._roster.slots(key.session), self._roster.require_shell(key)
        name, standing = self._shells.label_of(key), slots.standing(shell)
        attach = partial(self._attach_or_swap, key)
        held = self._shells.find(key)
        is_gone = standing in (Standing.PROBABLY_GONE, Standing.FINISHED)
        if held and is_gone and held in self._shells.unread:
            self._shells.show_unconnected(key)
            return Opened(key)
        if standing is Standing.DETACHED and shell.doubt is Doubt.OTHER_CLIENT:
            body = ["Another client may hold it, and will be disconnected."]
            return Confirm(f"Take {name}?", body, Option("Take it", attach))
        if standing is Standing.PROBABLY_GONE:
            body = [f"Its VM {slots.why_stopped}.", _NEW_VM]
            return Confirm(f"{name} is probably gone", body, Option("Connect anyway", attach))
        if standing is Standing.FINISHED:
            body = ["If it is gone, the service makes a new shell under its id.", _NEW_VM]
            go_on = Option("Connect anyway", partial(self.make_room, key.session, attach))
            return Confirm(f"{name} is listed as {shell.state}", body, go_on)
        return attach()

    def reattachable(self, session: SessionKey) -> list[ShellRecord]:
        """The detached shells that there is room for, in their last tab order."""
        slots = self._roster.slots(session)
        helping = sum(helper.is_held for helper in slots.helpers)
        room = ATTACHED_SHELLS - helping - len(self._shells.open_in(session))
        shells = [
            shell
            for shell in slots.living
            if shell.doubt is not Doubt.OTHER_CLIENT and not self._shells.is_open(shell.key)
        ]
        shells.sort(key=lambda shell: (shell.position is None, shell.position or 0))
        return shells[: max(room, 0)]

    def reattach_session(self, session: SessionKey) -> Outcome:
        def attach_all() -> Outcome:
            shells = self.reattachable(session)
            for shell in shells:
                self._attach(shell.key)
            return Opened(min(shells, key=lambda shell: not shell.pane).key) if shells else Done()

        if session not in self._roster.sessions or not self.reattachable(session):
            raise UserError("This session has no detached shell that there is a tab for.")
        slots = self._roster.slots(session)
        if not slots.why_stopped:
            return attach_all()
        title = f"{counted(len(slots.detached), 'shell')}, probably gone"
        body = [f"The VM of {slots.session.label} {slots.why_stopped}.", _NEW_VM]
        return Confirm(title, body, Option("Connect anyway", attach_all))

    def take_back_tabs(self) -> Outcome:
        """Give a new window the tabs that earlier ones and scripts left, and go to the last one."""
        for slots in reversed(self._roster.all_slots()):
            if slots.session.pulsed_at and not slots.vm_may_be_gone:
                for shell in filter(self._was_left_open, self.reattachable(slots.session.key)):
                    self._attach(shell.key)
        for held in self._shells.unread:
            key, has_place = held.key, self._roster.require_shell(held.key).position is not None
            has_room = len(self._shells.open_in(key.session)) < ATTACHED_SHELLS
            if has_place and has_room and not self._shells.is_open(key):
                self._shells.show_unconnected(key)
        tabs = filter(None, (self._roster.shell(shell.key) for shell in self._shells.all_open))
        front = max(tabs, key=self._claim_to_the_front, default=None)
        return Opened(front.key) if front else Done()

    def _was_left_open(self, record: ShellRecord) -> bool:
        held = self._shells.find(record.key)
        is_usable = not record.doubt and (held is None or held.phase is Phase.DETACHED)
        return record.position is not None and is_usable

    def _claim_to_the_front(self, record: ShellRecord) -> tuple[bool, float]:
        return record.was_in_front, self._roster.sessions[record.key.session].used_at

    def retry(self, shell: AttachedShell) -> None:
        """Connect an open shell now. One answer does for all the paused ones of its session."""
        if shell.phase.is_over or shell.phase is Phase.ATTACHED:
            return
        if not self._roster.shell(shell.key):
            raise UserError("This shell is no longer in the roster. Close its tab.")
        siblings = self._shells.open_in(shell.key.session)
        paused = [other for other in siblings if other.phase is shell.phase is Phase.PAUSED]
        for other in dict.fromkeys([shell, *paused]):
            self._shells.connect(other.key, self._gateway)

    def reopen(self, key: ShellKey) -> None:
        """Connect a shell whose VM has stopped, which the user has agreed to start again."""
        if self._shells.is_open(key):
            self._shells.connect(key, self._gateway)
        else:
            self._attach(key)

    def _attach(self, key: ShellKey) -> Opened:
        started = self._roster.require_shell(key).started
        self._shells.open(
            key, Expectation.EXISTING if started else Expectation.EITHER, self._gateway
        )
        return Opened(key)

    def _attach_or_swap(self, key: ShellKey) -> Outcome:
        siblings, reason = self._shells.open_in(key.session), self._why_no_place(key.session)
        shell = self._roster.shell(key)
        has_a_place = shell and (shell.state is ShellState.ATTACHED or shell.is_held)
        if reason is None or (has_a_place and len(siblings) < ATTACHED_SHELLS):
            return self._attach(key)
        if not siblings:
            raise NoRoomError(reason)

        async def swap(other: AttachedShell) -> Outcome:
            self._shells.close(other.key)
            await other.link.settled()
            return self._attach(key)

        options = [
            Option(self._shells.label_of(other.key), partial(Pending, partial(swap, other)))
            for other in siblings
        ]
        body = [f"A session has room for {ATTACHED_SHELLS} attached shells. It keeps running."]
        return Choose("Detach which shell to make room?", body, options)

    def _why_no_place(self, session: SessionKey) -> str | None:
        most = ATTACHED_SHELLS
        if session not in self._roster.sessions:
            return "This session is no longer in the roster. Join it again by its id."
        if (slots := self._roster.slots(session)).places_left <= 0:
            also = "".join(f", and one is {each.purpose}" for each in slots.helpers[:1])
            return f"The service allows {most} attached shells a session{also}. Detach one first."
        if len(self._shells.open_in(session)) >= most:
            return f"A session has at most {most} tabs. Close one first."
        return None

    def _require_place(self, session: SessionKey) -> None:
        if reason := self._why_no_place(session):
            raise NoRoomError(reason)
