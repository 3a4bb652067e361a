"""Uploading, downloading and forwarding ports."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.errors import UserError
from agentcore_tui.model import Notice, SessionKey
from agentcore_tui.shell import Pasted
from agentcore_tui.text import printable
from agentcore_tui.transfer.jobs import Uploaded
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.keymap import number_key
from agentcore_tui.ui.screens.dialog import Choice, Response, Step
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import Confirm, Done, Pending

if TYPE_CHECKING:
    from agentcore_tui.transfer.ports import Ports

_MOST_TROUBLES = 20


def with_helper(context: Context, session: SessionKey, step: Step) -> Response:
    """Take a step that needs a helper, asking first if that might start a VM."""
    from agentcore_tui.ui.screens.question import Question

    question = context.workspace.helpers.ask_first(session)

    def go_on() -> Response:
        context.workspace.helpers.allow_new_vm(session)
        return step()

    if isinstance(question, Confirm):
        return Question(question.title, question.body, [Choice(question.go_on.label, go_on, "y")])
    return step()


def upload(context: Context, session: SessionKey) -> Response:
    return with_helper(context, session, partial(_copy_form, context, session, is_upload=True))


def download(context: Context, session: SessionKey) -> Response:
    return with_helper(context, session, partial(_copy_form, context, session, is_upload=False))


def _copy_form(context: Context, session: SessionKey, *, is_upload: bool) -> Response:
    from agentcore_tui.transfer import typed_paths
    from agentcore_tui.transfer.copying import CopyRequest
    from agentcore_tui.ui.screens.copy_form import CopyForm, PathQuestion

    tab, label = context.tabs.focused, context.workspace.roster.slots(session).session.label
    folder = tab.shell.emulator.working_directory if tab and tab.key.session == session else None
    browser = typed_paths.VmBrowser(context.workspace, session, folder or None)
    environment = context.workspace.caller.environment
    complete_here = partial(typed_paths.complete_locally, environment)
    here = f"this computer, in {environment.folder}", complete_here
    there = f"{label}, in {folder or 'its home folder'}", browser.complete
    (origin, complete_source), (end, complete_target) = (here, there)[:: 1 if is_upload else -1]

    failed = context.state.jobs.failed_download
    typed = (failed.sources[0], failed.destination) if failed and not is_upload else ("", "")

    def accept(source: str, destination: str) -> None:
        destination = destination.strip() or "."
        if is_upload:
            request = CopyRequest(
                typed_paths.local_sources(source, environment), destination, is_upload
            )
        elif source.strip():
            place = environment.expand(destination)
            request = CopyRequest([source.strip()], place, is_upload)
        else:
            raise UserError("Give a file, a folder or a pattern. Tab completes a name.")
        context.state.jobs.copy(
            browser, request, f"{context.state.keymap.keys_for('type_path')} types the path."
        )

    return CopyForm(
        "Upload" if is_upload else "Download",
        PathQuestion(f"From {origin}", complete_source, "a file, a folder or a pattern", typed[0]),
        PathQuestion(f"To {end}", complete_target, "empty for that folder itself", typed[1]),
        accept,
        browser.close,
    )


def cancel_copy(context: Context) -> Response:
    from agentcore_tui.ui.screens.question import Question

    jobs = context.state.jobs
    if len(jobs.copies) == 1 and not jobs.watches.all:
        jobs.copies[0].cancel()
        return None
    endings: list[tuple[str, Step]] = [(job.name, job.cancel) for job in jobs.copies]
    endings += (
        (f"Stop syncing {it.name_in_full}", partial(jobs.watches.end, it))
        for it in jobs.watches.all
    )
    if not endings:
        raise UserError("Nothing is being copied.")
    choices = [Choice(*each, number_key(number)) for number, each in enumerate(endings, 1)]
    troubles = sorted(trouble for watch in jobs.watches.all for trouble in watch.troubles)
    body = [*troubles[:_MOST_TROUBLES], "The files that have arrived stay where they are."]
    return Question("Cancel which copy?", body, choices)


def type_uploaded_path(context: Context, tab: Tab) -> None:
    uploaded = context.state.jobs.uploaded
    if not uploaded or uploaded.session != tab.key.session:
        raise UserError("The latest upload, if there was one, did not go to this session.")
    if printable(uploaded.words) != uploaded.words:
        raise UserError("That path holds a control character, which would act as a key.")
    context.go_to(tab)
    context.screen.terminal.send(Pasted(f"{uploaded.words} ".encode()))


def paste_image(context: Context, tab: Tab) -> Response:
    """Upload the clipboard's image, and type its path into this tab. Later keys do not wait."""
    session = tab.key.session

    def type_path(uploaded: Uploaded) -> bool:
        is_open = context.screen.is_running and context.tabs.find(tab.key) is tab
        if not is_open or printable(uploaded.words) != uploaded.words:
            return False
        tab.shell.send(Pasted(f"{uploaded.words} ".encode()))
        return True

    async def read_and_upload() -> Done:
        png = await context.frontend.read_image()
        context.state.jobs.upload_image(context.workspace, session, png, type_path)
        return Done()

    return with_helper(context, session, partial(Pending, read_and_upload))


def change_forwards(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.ui.screens.question import Question

    add = partial(with_helper, context, session, partial(_ask_for_port, context, session))
    if not (forwarding := context.state.jobs.forwardings.get(session)):
        return add()
    choices = [Choice("Forward another port", add, "a")]
    for number, ports in enumerate(forwarding.ports, 1):
        stop = partial(_stop_forwarding, context, session, ports)
        label = f"Stop {ports.address} → {ports.destination}"
        choices.append(Choice(label, stop, number_key(number)))
    return Question("Forwarded ports", [], choices)


def _ask_for_port(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.transfer.ports import parse_ports
    from agentcore_tui.ui.screens.prompt import Prompt

    def accept(text: str) -> Done:
        ports = context.state.jobs.forward(context.workspace, session, parse_ports(text))
        return Done(Notice(f"Forwarding {ports.address} to port {ports.destination}."))

    explanation = (
        "The VM's port, such as 3000; 8080:3000 to reach it at 8080 here; or 8080:HOST:3000 for a "
        "host that the VM can reach."
    )
    return Prompt("Forward a port", explanation, accept)


def _stop_forwarding(context: Context, session: SessionKey, ports: "Ports") -> Done:
    context.state.jobs.stop_forwarding(session, ports)
    return Done(Notice(f"Stopped forwarding {ports}."))


def forward_link(
    context: Context, session: SessionKey, url: str, port: int, use: Callable[[str], Response]
) -> Response:
    """Forward the port of a link to the VM's loopback, and `use` the link that reaches it."""
    from agentcore_tui.transfer.ports import ANY_FREE_PORT, Ports, reaching_here

    jobs = context.state.jobs

    def forward() -> Response:
        known = jobs.forwardings[session].ports if session in jobs.forwardings else []
        if not (ports := next((each for each in known if each.destination == str(port)), None)):
            try:
                ports = jobs.forward(context.workspace, session, Ports(port, port))
            except UserError:
                ports = jobs.forward(context.workspace, session, Ports(ANY_FREE_PORT, port))
        return use(reaching_here(url, ports.listen))

    return with_helper(context, session, forward)
