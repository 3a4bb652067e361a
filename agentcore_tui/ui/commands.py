"""The actions that take the user to a tab, session, target, profile or region, or name one."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.model import Arn, Notice, SessionKey, ShellKey, UserError, parse_region
from agentcore_tui.text import counted
from agentcore_tui.ui.dialogs.picker import Item, Picker
from agentcore_tui.ui.dialogs.prompt import Prompt
from agentcore_tui.ui.sidebar import TargetRow
from agentcore_tui.workspace import ending, joining, opening
from agentcore_tui.workspace.directory import DEFAULT_ENDPOINT
from agentcore_tui.workspace.frontend import Choice, Question
from agentcore_tui.workspace.gateway import effective_profile, profile_label
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

_NEW_VM = "starts a billed VM"


def step_tab(step: int, stage: Stage, tab: Tab) -> None:
    tabs = stage.workspace.tabs_of(tab.key.session)
    stage.workspace.focus(tabs[(tabs.index(tab) + step) % len(tabs)])


def go_to_tab(index: int, stage: Stage, tab: Tab) -> None:
    tabs = stage.workspace.tabs_of(tab.key.session)
    if index >= len(tabs):
        raise UserError(f"There is no tab {index + 1}.")
    stage.workspace.focus(tabs[index])


def last_tab(stage: Stage) -> None:
    if tab := stage.workspace.last_focused:
        stage.workspace.focus(tab)


def pick_tab(stage: Stage) -> None:
    workspace = stage.workspace
    choices = [
        Choice(str(number % 10), tab.label, partial(workspace.focus, tab))
        for number, tab in enumerate(workspace.tabs_of(workspace.selected), 1)
    ]
    stage.ask(Question("Tabs", [], choices, harmless=True))


def retry(stage: Stage, tab: Tab) -> None:
    if not stage.open_waiting_prompt():
        stage.expect_prompt()
        opening.retry(stage.workspace, tab)


def next_attention(stage: Stage) -> None:
    if stage.open_waiting_prompt():
        return
    workspace = stage.workspace
    tabs = workspace.all_tabs
    after = tabs.index(workspace.focused) + 1 if workspace.focused else 0
    if waiting := [tab for tab in tabs[after:] + tabs[:after] if tab.needs_attention]:
        workspace.focus(waiting[0])
    else:
        stage.notify(Notice("No tab needs you."))


def focus_sidebar(stage: Stage) -> None:
    stage.focus_sidebar()
    stage.sidebar.point_at_roster()


def filter_sidebar(stage: Stage) -> None:
    stage.focus_sidebar()
    stage.sidebar.is_filtering = True


def expand_target(stage: Stage, arn: Arn) -> None:
    stage.sidebar.reveal(arn)
    stage.workspace.run(stage.workspace.directory.endpoints(arn))


def point_at_target(stage: Stage, arn: Arn) -> None:
    rows = (row for row in stage.sidebar.rows if isinstance(row, TargetRow) and row.arn == arn)
    stage.sidebar.point_at(next(rows, None))


def show_target(stage: Stage, arn: Arn) -> None:
    stage.focus_sidebar()
    stage.sidebar.filter = ""
    expand_target(stage, arn)
    point_at_target(stage, arn)


def show_session(stage: Stage, session: SessionKey) -> None:
    stage.workspace.select(session)
    stage.tab_chosen()
    if not stage.workspace.focused:
        stage.sidebar.point_at_roster()


def subject_name(stage: Stage) -> str:
    subject, ledger = stage.subject, stage.workspace.ledger
    if subject.shell and subject.shell in ledger.shells:
        return stage.workspace.label_of(subject.shell)
    if subject.session and subject.session in ledger.sessions:
        return f"Session {ledger.sessions[subject.session].label}"
    return ""


def new_session(stage: Stage, arn: Arn) -> None:
    """Always by way of a choice, so that a stray key starts no VM."""
    workspace = stage.workspace
    start = partial(opening.new_session, workspace, arn)
    picker = Picker(
        f"New session of {arn.name}: which endpoint?", [Item(DEFAULT_ENDPOINT, _NEW_VM, start)]
    )

    async def add_the_others() -> None:
        names = await workspace.directory.endpoints(arn)
        picker.items += [Item(name, _NEW_VM, partial(start, name)) for name in names]

    stage.open(picker)
    workspace.run(add_the_others())


def rename(stage: Stage, key: SessionKey | ShellKey) -> None:
    ledger = stage.workspace.ledger
    record = ledger.shells[key] if isinstance(key, ShellKey) else ledger.sessions[key]
    title = f"Rename {'shell' if isinstance(key, ShellKey) else 'session'} {record.label}"
    explanation = "Leave it empty for the automatic name."
    stage.open(Prompt(title, explanation, partial(stage.workspace.rename, key)))


def join_session(stage: Stage, pasted: str = "") -> None:
    workspace, default = stage.workspace, stage.subject.arn

    of_target = f" of {default.name}" if default else " with its target's ARN"
    explanation = f"Paste a session id{of_target}, an ARN, or a reattach command."
    prompt = Prompt(
        "Join a session", explanation, partial(joining.join_pasted, workspace, default=default)
    )
    prompt.paste(pasted)
    stage.open(prompt)


def pick_session(stage: Stage) -> None:
    workspace, items = stage.workspace, []

    def offer(key: SessionKey) -> None:
        slots = workspace.slots(key)
        body = [
            str(key.arn),
            f"Session {key.session_id}, profile {profile_label(slots.session.profile)}.",
            f"{counted(len(slots.kept), 'shell')}. {slots.outlook}",
        ]
        choices = [
            Choice("s", "Show it", partial(show_session, stage, key)),
            Choice("X", "Stop it", partial(ending.stop_session, workspace, key)),
            Choice("F", "Forget it", partial(ending.forget, workspace, key)),
        ]
        stage.ask(Question(f"Session {slots.session.label}", body, choices, harmless=True))

    every = [workspace.slots(key) for key in workspace.ledger.sessions]
    for slots in sorted(every, key=lambda slots: bool(slots.why_stopped)):
        session, arn = slots.session, slots.session.key.arn
        where = f"{profile_label(session.profile)} · {arn.region} · {slots.vm_state}"
        items.append(Item(f"{session.label} · {arn.name}", where, partial(offer, session.key)))
    picker = Picker("Sessions known to this machine", items, empty="There are none.")
    picker.width = 96
    stage.open(picker)


def places(stage: Stage) -> list[Item]:
    """Every shell, session and target, for the palette."""
    workspace, ledger = stage.workspace, stage.workspace.ledger
    shells = [
        Item(
            f"{workspace.label_of(key)} · {ledger.sessions[key.session].label}",
            f"{shell.state} shell",
            partial(opening.reattach, workspace, key),
        )
        for key, shell in ledger.shells.items()
        if shell.state.holds_slot
    ]
    sessions = [
        Item(f"{session.label} · {key.arn.name}", "session", partial(show_session, stage, key))
        for key, session in ledger.sessions.items()
    ]
    targets = [
        Item(target.name, target.arn.kind, partial(show_target, stage, target.arn))
        for target in workspace.directory.targets
    ]
    return shells + sessions + targets


def pick_profile(stage: Stage) -> None:
    workspace, directory = stage.workspace, stage.workspace.directory
    picker = Picker("Switch profile", [], empty="Loading…")

    async def switch(profile: str | None) -> None:
        region = await (await workspace.gateway.aws()).profile_region(profile)
        stage.expect_prompt()
        directory.browse(profile, region or directory.region)

    async def load() -> None:
        try:
            names: list[str | None] = [*await (await workspace.gateway.aws()).profile_names()]
        except UserError:
            picker.empty = "The AWS files cannot be read."
            raise
        if effective_profile(None) is None:
            names.insert(0, None)
        picker.empty = "No profile matches. `aws configure` makes one."
        picker.items = [
            Item(
                profile_label(name),
                "in use" if name == directory.profile else "",
                partial(lambda name: workspace.run(switch(name)), name),
            )
            for name in names
        ]

    stage.open(picker)
    workspace.run(load())


def pick_region(stage: Stage) -> None:
    directory = stage.workspace.directory
    explanation = "For example us-west-2. Open sessions stay as they are."
    stage.open(
        Prompt(
            "Switch region",
            explanation,
            lambda text: directory.browse(directory.profile, parse_region(text)),
        )
    )
