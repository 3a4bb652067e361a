"""The one table of actions. Keys, the menu, the palette, hints and help all come from it."""

from functools import partial

from agentcore_tui.ui.actions import (
    account,
    agent,
    choosing,
    lasting,
    navigation,
    pages,
    panes,
    reading,
    shells,
    transfers,
)
from agentcore_tui.ui.keymap import RETRY_KEY, TAB_KEYS, Action, Needs

_N, _TAB, _SHELL = Needs.NOTHING, Needs.TAB, Needs.SHELL
_SESSION, _ENTRY, _TARGET = Needs.SESSION, Needs.ENTRY, Needs.TARGET

# fmt: off
ACTIONS = (
    Action("new_shell", ("c",), "New shell", _SESSION, shells.new_shell, "new shell"),
    Action("detach", ("d",), "Detach this shell", _TAB, shells.detach),
    Action("rename", ("r",), "Rename", _ENTRY, shells.rename, "rename"),
    Action("end", ("x",), "End the shell", _SHELL, shells.end_shell, "end"),
    Action("pick_tab", (), "Tab by number", _TAB, navigation.pick_tab),
    Action("next", ("n",), "Next tab", _TAB, partial(navigation.step_tab, 1)),
    Action("previous", ("p",), "Previous tab", _TAB, partial(navigation.step_tab, -1)),
    Action("last", ("l",), "Last tab", _N, navigation.last_tab),
    Action("attention", ("a",), "Tab that needs you", _N, navigation.next_attention),
    Action("inbox", ("A",), "Inbox", _N, navigation.open_inbox),
    Action("move_left", ("<",), "Move the tab left", _TAB, partial(navigation.move_tab, -1)),
    Action("move_right", (">",), "Move the tab right", _TAB, partial(navigation.move_tab, 1)),
    Action("beside", ("|", "%"), "Split beside", _TAB, partial(panes.split, is_beside=True)),
    Action("below", ("-", '"'), "Split below", _TAB, partial(panes.split, is_beside=False)),
    Action("split_with_tab", ("+",), "Split with a tab", _TAB, panes.split_with_tab),
    Action("next_pane", ("o",), "Next pane", _TAB, panes.next_pane),
    Action("zoom", ("Z",), "Zoom the pane", _TAB, panes.zoom),
    Action("resize", ("=",), "Resize the pane", _TAB, panes.resize),
    Action("close_pane", ("W",), "Close the pane", _TAB, panes.close_pane),
    Action("broadcast", ("b",), "Type into all panes", _TAB, panes.toggle_broadcast),
    Action("scroll", ("v",), "Scroll and copy", _TAB, reading.browse_scrollback),
    Action("search", ("f",), "Search", _TAB, reading.search),
    Action("copy_output", ("y",), "Copy last output", _TAB, reading.copy_last_output),
    Action("paste", ("]",), "Paste the last copy", _TAB, reading.paste_last_copy),
    Action("links", ("u",), "Pick a link", _TAB, reading.pick_link),
    Action("save", ("S",), "Save scrollback", _TAB, reading.save_scrollback),
    Action("details", ("i",), "Details", Needs.SHELL_OR_TARGET, pages.show_details, "details"),
    Action("agent", ("@",), "Talk to the agent", _SESSION, partial(agent.toggle_side, "agent")),
    Action("logs", ("#",), "Read the logs", _SESSION, partial(agent.toggle_side, "logs")),
    Action("describe", (), "Describe the target", _TARGET, agent.describe),
    Action("recent", (), "Sessions that others started", _TARGET, agent.list_recent),
    Action("upload", ("U",), "Upload", _SESSION, transfers.upload),
    Action("paste_image", ("V",), "Paste an image", _TAB, transfers.paste_image),
    Action("download", ("D",), "Download", _SESSION, transfers.download),
    Action("forward", ("L",), "Forward a port", _SESSION, transfers.change_forwards),
    Action("carry", ("K",), "Carry a folder", _SESSION, lasting.change_carrying),
    Action("sidebar", ("s",), "Focus the sidebar", _N, navigation.focus_sidebar),
    Action("hide", ("z",), "Toggle the sidebar", _N, navigation.toggle_sidebar),
    Action("new_session", ("N",), "New session", _TARGET, shells.new_session, "new session"),
    Action("reattach_session", ("R",), "Reattach all shells", _SESSION, shells.reattach_session,
           "reattach all"),
    Action("stop", ("X",), "Stop the session", _SESSION, shells.stop_session, "stop"),
    Action("keep", ("k",), "Keep, or let go", _SESSION, shells.toggle_keeping),
    Action("sessions", ("w",), "All sessions", _N, shells.list_sessions, "sessions"),
    Action("join", ("J",), "Join a session", _N, shells.join_session, "join"),
    Action("palette", (" ",), "Command palette", _N, choosing.open_palette, "palette"),
    Action("help", ("h", "?"), "Help", _N, pages.show_help, "help"),
    Action("quit", ("q",), "Quit", _N, lambda context: context.screen.app.exit()),
    Action("retry", (RETRY_KEY,), "Reconnect now", _TAB, shells.retry),
    Action("type_path", ("T",), "Type the uploaded path", _TAB, transfers.type_uploaded_path),
    Action("cancel_copy", ("C",), "Cancel a copy or a sync", _N, transfers.cancel_copy),
    Action("resume", (), "Resume the session", _SESSION, lasting.resume),
    Action("set_up", ("E",), "The set-up's output", _SESSION, lasting.show_set_up),
    Action("rename_session", ("$",), "Rename the session", _SESSION, shells.rename),
    Action("forget", ("F",), "Forget this entry", _ENTRY, shells.forget, "forget"),
    Action("clear_history", (), "Clear the session's history", _SESSION, shells.clear_history),
    Action("filter", ("/",), "Filter the sidebar", _N, navigation.filter_sidebar, "filter"),
    Action("profile", ("P",), "Switch profile", _N, account.pick_profile, "profile"),
    Action("region", ("G",), "Switch region", _N, account.pick_region, "region"),
    Action("reload", ("g",), "Reload the targets", _N, account.reload_targets, "reload"),
    Action("messages", ("m",), "Recent messages", _N, pages.show_messages),
    *(
        Action(f"pane_{key}", (key,), label, _TAB, partial(panes.go_to_pane, *way))
        for key, label, way in (
            ("left", "Pane to the left", (-1, 0)),
            ("right", "Pane to the right", (1, 0)),
            ("up", "Pane above", (0, -1)),
            ("down", "Pane below", (0, 1)),
        )
    ),
    *(
        Action(f"tab_{key}", (key,), f"Tab {index + 1}", _TAB, partial(navigation.go_to_tab, index))
        for index, key in enumerate(TAB_KEYS)
    ),
)
# fmt: on
