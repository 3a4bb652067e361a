"""Ways to choose among the actions: the palette, a row of the sidebar, and a row's menu."""

from functools import partial

from agentcore_tui.ui.actions import agent, lasting, navigation, shells
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.keymap import TAB_KEYS, Needs, Subject
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.widgets.sidebar import rows

_ARRANGING = "beside", "below", "split_with_tab", "move_left", "move_right"


def open_palette(context: Context) -> Response:
    from agentcore_tui.ui.screens.picker import Picker

    subject = context.screen.subject
    actions = [
        Choice(action.label, partial(context.perform, action, subject), detail=action.key_label)
        for action in context.state.keymap
        if action.applies_to(subject)
        and action.name != "palette"
        and not set(action.keys) & set(TAB_KEYS)
    ]
    return Picker("Go to or do", actions + _places(context))


def _places(context: Context) -> list[Choice]:
    workspace, every = context.workspace, context.workspace.roster.all_slots()
    living = [
        Choice(
            f"{workspace.shells.label_of(shell.key)} · {slots.session.label}",
            partial(workspace.opening.reattach, shell.key),
            detail=f"{shell.state} shell",
        )
        for slots in every
        for shell in slots.living
    ]
    sessions = [
        Choice(
            f"{slots.session.label} · {slots.session.key.arn.name}",
            partial(navigation.show_session, context, slots.session.key),
            detail="session",
        )
        for slots in every
    ]
    targets = [
        Choice(t.name, partial(navigation.show_target, context, t.arn), detail=t.arn.kind)
        for t in workspace.directory.targets
    ]
    return living + sessions + targets


def open_row(context: Context, row: rows.Row) -> Response:
    match row:
        case rows.NewSessionRow(arn, qualifier):
            return context.workspace.opening.new_session(arn, qualifier)
        case rows.MoreSessionsRow(arn):
            return shells.list_sessions(context, arn.name)
        case rows.RecentSessionsRow(arn):
            return agent.list_recent(context, arn)
        case rows.SessionRow(session):
            return lasting.show_or_resume(context, session)
        case rows.ShellRow(shell) | rows.FoundShellRow(shell):
            return context.workspace.opening.reattach(shell)
        case rows.CommandRow(session, action):
            return context.perform(context.state.keymap[action], Subject.of(session))
    return None


def open_context_menu(context: Context) -> Response:
    from agentcore_tui.ui.screens.question import Question

    screen, keymap = context.screen, context.state.keymap
    subject, row = screen.subject, screen.sidebar.has_focus_within and screen.sidebar.cursor
    on_target = not (subject.shell or isinstance(row, rows.SessionRow | rows.CommandRow))
    unwanted = set(Needs) - {Needs.TARGET, Needs.SHELL_OR_TARGET} if on_target else {Needs.NOTHING}
    choices = [
        Choice(action.label, partial(context.perform, action, subject), action.keys[0])
        for action in keymap
        if action.sidebar_hint and action.needs not in unwanted and action.applies_to(subject)
    ]
    if tab := subject.shell and context.tabs.find(subject.shell):
        detach = keymap["detach"]
        choices.insert(
            0, Choice(detach.label, partial(shells.detach, context, tab), detach.keys[0])
        )
        arranging = (keymap[name] for name in _ARRANGING if tab.is_focused)
        choices += [Choice(it.label, partial(context.perform, it), it.keys[0]) for it in arranging]
    elif subject.shell:
        attach = partial(context.workspace.opening.reattach, subject.shell)
        choices.insert(0, Choice("Attach", attach, "a"))
    menu = Question(_name(context, subject, on_target=on_target), [], choices, harmless=True)
    menu.place_at(screen.app.mouse_position)
    return menu


def _name(context: Context, subject: Subject, *, on_target: bool) -> str:
    if subject.shell:
        return context.workspace.shells.label_of(subject.shell)
    if subject.session and not on_target:
        return f"Session {context.workspace.roster.sessions[subject.session].label}"
    return subject.arn.name if subject.arn else ""
