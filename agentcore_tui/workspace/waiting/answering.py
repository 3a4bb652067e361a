"""Typing a short answer into a shell that is not in view."""

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.shell import AttachedShell, Typed
from agentcore_tui.workspace.waiting.questions import Questions


async def answer(questions: Questions, shell: AttachedShell, text: str) -> None:
    """Type `text`, and then Enter unless the question is one that acts on a key."""
    watch = questions.watch_of(shell)
    question = watch.marks.question
    if shell.phase is not Phase.ATTACHED:
        raise UserError("Nothing was typed, since that shell is not connected.")
    if not questions.is_still_asked(shell):
        raise UserError("Nothing was typed, since that shell has moved on.")
    takes_enter = question is None or question.takes_enter
    if not takes_enter and len(text) > 1:
        raise UserError("Nothing was typed, since that question takes one key.")
    watch.marker.note_answer()
    # Apart, since a program may take an Enter that comes with its text for part of a paste.
    for keys in [text.encode(), b"\r"] if takes_enter else [text.encode()]:
        shell.send(Typed(keys))
        if not await shell.delivered():
            raise UserError("The service did not confirm the answer. Look before you repeat it.")
