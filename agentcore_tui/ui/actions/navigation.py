"""Going to a tab, a session or a target."""

from functools import partial

from agentcore_tui.errors import UserError
from agentcore_tui.model import Arn, Attention, Notice, SessionKey
from agentcore_tui.ui.actions import agent
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.keymap import number_key
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.chats import Chat


def step_tab(step: int, context: Context, tab: Tab) -> None:
    tabs = context.tabs.of(tab.key.session)
    context.go_to(tabs[(tabs.index(tab) + step) % len(tabs)])


def go_to_tab(index: int, context: Context, tab: Tab) -> None:
    tabs = context.tabs.of(tab.key.session)
    if index >= len(tabs):
        raise UserError(f"There is no tab {index + 1}.")
    context.go_to(tabs[index])


def move_tab(step: int, context: Context, tab: Tab) -> None:
    context.workspace.shells.move_tab(tab.key, step)


def last_tab(context: Context) -> None:
    if tab := context.tabs.last_focused:
        context.go_to(tab)


def pick_tab(context: Context, tab: Tab) -> Response:
    from agentcore_tui.ui.screens.question import Question

    choices = [
        Choice(other.label, partial(context.go_to, other), number_key(number))
        for number, other in enumerate(context.tabs.of(tab.key.session), 1)
    ]
    return Question("Tabs", [], choices, harmless=True)


def next_attention(context: Context) -> Response:
    if context.frontend.open_waiting_prompt():
        return None
    tabs, focused = context.tabs.all, context.tabs.focused
    after = tabs.index(focused) + 1 if focused else 0
    in_turn = [tab for tab in tabs[after:] + tabs[:after] if tab in context.tabs.waiting]

    def rank(tab: Tab) -> tuple[bool, bool]:
        return tab is focused, tab.marks.attention is not Attention.CALLED

    if in_turn:
        context.go_to(min(in_turn, key=rank))
    elif chats := context.workspace.core.chats.unread:
        return agent.show_side("agent", context, min(chats, key=lambda chat: chat.since).key)
    else:
        context.notify(Notice("No tab needs you."))
    return None


def open_inbox(context: Context) -> Response:
    from agentcore_tui.ui.screens.inbox import Inbox

    def go_to(waiter: Tab | Chat) -> Response:
        if isinstance(waiter, Chat):
            return agent.show_side("agent", context, waiter.key)
        context.go_to(waiter)
        return None

    return Inbox(context.state, go_to, partial(agent.send, context))


def show_session(context: Context, session: SessionKey) -> None:
    context.workspace.roster.slots(session)  # To say so, if it has gone.
    context.tabs.select(session)
    context.screen.action_focus_terminal()
    if not context.tabs.focused:
        context.screen.sidebar.go_to_roster()


def show_target(context: Context, arn: Arn) -> None:
    context.screen.sidebar.show_target(arn)


def focus_sidebar(context: Context) -> None:
    context.screen.sidebar.go_to_roster()


async def filter_sidebar(context: Context) -> None:
    await context.screen.sidebar.start_filtering()


def toggle_sidebar(context: Context) -> None:
    context.screen.toggle_sidebar()
