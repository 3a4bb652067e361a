"""The two requests that take this process's terminal over: the app, and `attach`."""

import contextlib
import sys
from functools import partial

from agentcore_tui.api import clipboard_image, desktop
from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation
from agentcore_tui.api.relay import Relay, terminal_size
from agentcore_tui.api.waiting import run_blocking
from agentcore_tui.control import replies, requests
from agentcore_tui.errors import UserError


def open_window(caller: Caller, address: requests.Address | None = None) -> None:
    """Run the app until the user quits."""
    request = requests.Window(*terminal_size(), address, has_terminal=_has_terminal())
    run_blocking(_relay(caller, request))


def attach(caller: Caller, address: requests.Address, *, yes: bool) -> int | None:
    """Pass one shell to this terminal. Returns its exit status if known, or 0 after a detach."""
    request = requests.Attach(*terminal_size(), address, _has_terminal(), yes)
    exit_code, signal_number = run_blocking(_relay(caller, request))
    return exit_code if signal_number is None else 128 + signal_number


def require_terminal(what: str) -> None:
    if not _has_terminal():
        raise UserError(f"{what} needs a terminal. In a script, use `agentcore-tui exec`.")


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdout and sys.stdin.isatty() and sys.stdout.isatty())


async def _relay(
    caller: Caller, request: requests.Window | requests.Attach
) -> tuple[int | None, int | None]:
    """Return the request's exit code, and the signal that ended it."""
    conversation, exit_code = Conversation(caller, request), None
    relay = conversation.waiter = Relay(conversation.send, conversation.cancel)
    async with conversation:
        with contextlib.closing(relay):
            async for reply in conversation:
                match reply:
                    case replies.Draw(data, wants_receipt):
                        relay.draw(data, wants_receipt=wants_receipt)
                    case replies.EnterTerminal():
                        relay.enter()
                    case replies.SetUndo(data):
                        relay.undo = data
                    case replies.StopReading():
                        relay.stop_reading()
                    case replies.InputEnded(taken):
                        relay.keep_input_after(taken)
                    case replies.LeaveTerminal():
                        relay.leave()
                    case replies.CopyText(text):
                        conversation.send_later(partial(_copy, text))
                    case replies.ReadImage():
                        conversation.send_later(_read_image)
                    case replies.OpenLink(url):
                        desktop.open_in_browser(url)
                    case replies.Finished():
                        exit_code = reply.exit_code
    return exit_code, relay.ended_by


def _copy(text: str) -> requests.Answer:
    return requests.Answer("copied" if desktop.copy(text) else None)


def _read_image() -> requests.ClipboardImage:
    try:
        return requests.ClipboardImage(clipboard_image.read())
    except (UserError, OSError) as error:
        return requests.ClipboardImage(problem=str(error))
