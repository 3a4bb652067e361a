"""What an action works with, and how its outcome reaches the user."""

import inspect
from functools import partial

from agentcore_tui.background import report_fault, spawn_in_window
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.ui.actions import side_keys
from agentcore_tui.ui.frontend import AppFrontend
from agentcore_tui.ui.keymap import Action, Needs, Subject, number_key
from agentcore_tui.ui.screens.dialog import Choice, Dialog, Response, Step
from agentcore_tui.ui.screens.main import MainScreen
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import (
    Choose,
    Confirm,
    Done,
    NoRoom,
    Opened,
    Pending,
)


class Context:
    def __init__(self, state: WindowState, screen: MainScreen, frontend: AppFrontend) -> None:
        self.state = state
        self.workspace = state.workspace
        self.tabs = state.tabs
        self.screen = screen
        self.frontend = frontend
        self.notify = state.workspace.frontend.notify

    async def perform(self, action: Action, subject: Subject | None = None) -> None:
        self.state.messages.move_on()
        subject = self.screen.known(subject) if subject else self.screen.subject
        if step := side_keys.step_for(action.name, self.screen, self.frontend):
            await self.attempt(step)
        elif not action.applies_to(subject):
            self.notify(Notice(action.needs.value, Level.ERROR))
        elif action.needs is Needs.NOTHING:
            await self.attempt(partial(action.handler, self))
        else:
            await self.attempt(partial(action.handler, self, subject.meeting(action.needs)))

    async def attempt(self, step: Step) -> None:
        """Do something for the user, and show what came of it. Later keys wait for it."""
        try:
            outcome = step()
            await self._present(await outcome if inspect.isawaitable(outcome) else outcome)
        except UserError as error:
            self.notify(Notice(str(error), Level.ERROR))
        except Exception as error:
            report_fault(error)
        if self.screen.is_running:
            self.screen.sync()

    def go_to(self, tab: Tab) -> None:
        self.tabs.focus(tab)
        self.screen.app.clear_notifications()  # They would cover its output.
        self.screen.action_focus_terminal()

    async def _present(self, outcome: Response) -> None:
        match outcome:
            case Done(notice) if notice:
                self.notify(notice)
            case _ if not self.screen.is_running:
                pass  # The user has quit meanwhile.
            case Dialog():
                await self.frontend.put_prompts_aside()
                self.screen.app.push_screen(outcome, self._answered)
            case Opened(key) if tab := self.tabs.find(key):
                await self._show_opened(tab)
            case Pending(work, notice):
                if notice:
                    self.notify(notice)
                self.workspace.core.see_through(spawn_in_window(self.attempt(work)))
            case Confirm() | NoRoom() | Choose():
                await self._present(_question(outcome))
            case None | Done() | Opened():
                pass
            case _:
                raise TypeError(outcome)

    async def _show_opened(self, tab: Tab) -> None:
        self.tabs.layouts.restore([each.key for each in self.tabs.all], tab.key)
        self.tabs.focus(tab)
        await self.screen.panes.make_enough()
        if self.tabs.focused:
            self.go_to(self.tabs.focused)

    async def _answered(self, step: Step | None) -> None:
        await self.attempt(step or (lambda: None))


def _question(outcome: Confirm | NoRoom | Choose) -> Dialog[Step]:
    from agentcore_tui.ui.screens.question import Question

    if isinstance(outcome, Choose):
        keyed = [(number_key(number), each) for number, each in enumerate(outcome.options, 1)]
    elif isinstance(outcome, NoRoom):
        keyed = [("y", outcome.evict)] if outcome.evict else []
        keyed.append(("e", outcome.end_one))
    else:
        keyed = [("y", outcome.go_on)]
        keyed += [("f", outcome.only_forget)] if outcome.only_forget else []
    choices = [Choice(option.label, option.proceed, key) for key, option in keyed]
    return Question(outcome.title, outcome.body, choices)
