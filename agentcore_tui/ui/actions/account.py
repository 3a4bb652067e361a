"""Pointing the sidebar at another profile or region."""

from functools import partial

from agentcore_tui.model import parse_region
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.screens.dialog import Choice, Response


async def pick_profile(context: Context) -> Response:
    from agentcore_tui.ui.screens.picker import Picker

    aws, directory = await context.workspace.gateway.aws(), context.workspace.directory

    async def switch(profile: str | None) -> None:
        region = await aws.profile_region(profile)
        context.frontend.expect_prompt()
        directory.browse(profile, region or directory.region)

    names: list[str | None] = [*await aws.profile_names()]
    if context.workspace.profiles.effective(None) is None:
        names.insert(0, None)
    choices = [
        Choice(
            context.workspace.profiles.label(name),
            partial(switch, name),
            detail="in use" if name == directory.profile else "",
        )
        for name in names
    ]
    return Picker("Switch profile", choices, empty="No profile matches. `aws configure` makes one.")


def pick_region(context: Context) -> Response:
    from agentcore_tui.ui.screens.prompt import Prompt

    directory = context.workspace.directory
    return Prompt(
        "Switch region",
        "For example us-west-2. Open sessions stay as they are.",
        lambda text: directory.browse(directory.profile, parse_region(text)),
    )


def reload_targets(context: Context) -> None:
    context.workspace.directory.reload()
