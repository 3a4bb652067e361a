"""Typing a short answer into a shell that is not in view."""

import asyncio

from agentcore_tui.attention.judge import Question
from agentcore_tui.attention.screen_text import ScreenText, screen_text
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.shell import AttachedShell, Typed
from agentcore_tui.workspace.waiting.questions import Questions

# How long a screen must be still before it counts as the program's reaction to the answer.
_STILL_SECONDS = 0.25
_REACTION_SECONDS = 2.0
_BACKSPACE = b"\x7f"


async def answer(questions: Questions, shell: AttachedShell, text: str) -> None:
    """Type `text`, and then Enter if the program is seen to wait for it.

    A program that acts on one key would take Enter as the answer to whatever it asks next.
    """
    watch = questions.watch_of(shell)
    question = watch.marks.question
    if shell.phase is not Phase.ATTACHED:
        raise UserError("Nothing was typed, since that shell is not connected.")
    if not questions.is_still_asked(shell):
        raise UserError("Nothing was typed, since that shell has moved on.")
    takes_one_key = question is not None and not question.takes_enter
    if takes_one_key and len(text) > 1:
        raise UserError("Nothing was typed, since that question takes one key.")
    before = screen_text(shell.emulator)
    watch.marker.note_answer()
    await _type(shell, text.encode())
    if takes_one_key:
        return
    is_secret = question is not None and question.is_secret
    after = await _reaction(shell, before, may_be_none=is_secret)
    if not _awaits_enter(question, text, before, after):
        if after == before:
            raise UserError(
                "The answer did not show, so Enter was not pressed. Go there to finish."
            )
        return
    if len(text) == 1 and not is_secret:
        # A program that has taken its one key may show that too, but would not rub it out.
        await _type(shell, _BACKSPACE)
        if not _is_rubbed_out(text, after, await _reaction(shell, after, may_be_none=False)):
            return
        await _type(shell, text.encode())
    await _type(shell, b"\r")


async def _type(shell: AttachedShell, keys: bytes) -> None:
    shell.send(Typed(keys))
    if not await shell.delivered():
        raise UserError("The service did not confirm the answer. Look before you repeat it.")


async def _reaction(shell: AttachedShell, before: ScreenText, *, may_be_none: bool) -> ScreenText:
    """Return the screen once it has changed and come to rest, or when the time is up."""
    latest = before
    for _ in range(int(_REACTION_SECONDS / _STILL_SECONDS)):
        await asyncio.sleep(_STILL_SECONDS)
        shell.catch_up()
        earlier, latest = latest, screen_text(shell.emulator)
        if latest == earlier and (may_be_none or latest != before):
            break
    return latest


def _awaits_enter(
    question: Question | None, text: str, before: ScreenText, after: ScreenText
) -> bool:
    if question and question.is_secret:
        return after.line.rstrip("*•● ") == before.line
    if not text.strip():
        return after == before
    if after.line.endswith(text.rstrip()):
        return before.line.startswith(after.line.removesuffix(text.rstrip()).rstrip())
    # An agent draws a box to type in, and leaves the terminal's cursor somewhere else.
    was, now = before.screen.split("\n"), after.screen.split("\n")
    typed = [line for line in now if line.endswith(text.rstrip()) and line not in was]
    prompts = [line.removesuffix(text.rstrip()).rstrip() for line in typed]
    is_in_a_box = not (before.line or after.line)
    return is_in_a_box and any(line.startswith(it) for line in was for it in prompts if it)


def _is_rubbed_out(key: str, before: ScreenText, after: ScreenText) -> bool:
    """Whether a line that ended in `key` has gone, and no line has been added."""
    was, now = before.screen.split("\n"), after.screen.split("\n")

    def has_gone(line: str) -> bool:
        # Counted, since the same question may have had the same answer further up.
        return sum(it.startswith(line) for it in now) < sum(it.startswith(line) for it in was)

    return len(now) <= len(was) and any(line.endswith(key) and has_gone(line) for line in was)
