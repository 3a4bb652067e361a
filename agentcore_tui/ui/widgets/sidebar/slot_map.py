"""The selected session's slots, one mark each."""

from textual.content import Content

from agentcore_tui.roster import Slots, Standing
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, Part, assembled, plain, spread
from agentcore_tui.ui.widgets.view import StateView

_MARKS = {
    Standing.ATTACHED: (badges.ATTACHED, "$success"),
    Standing.KEPT: (badges.DETACHED, ""),
    Standing.DETACHED: (badges.DETACHED, ""),
    Standing.PROBABLY_GONE: (badges.GONE, "$muted"),
}


class SlotMap(StateView):
    def render(self) -> Content:
        roster, selected, width = (
            self.state.workspace.roster,
            self.state.tabs.selected,
            self.size.width,
        )
        if selected is None or selected not in roster.sessions:
            return NOTHING
        slots = roster.slots(selected)
        style = "$warning bold" if slots.is_full else "$muted"
        count = plain(f" {len(slots.taken)}/{slots.capacity}", style)
        title = assembled([("ROSTER · ", "$muted bold"), (slots.session.label, "bold")])
        return Content("\n").join([spread(title, count, width), assembled(_marks(slots))])


def _marks(slots: Slots) -> list[Part]:
    standings = sorted(map(slots.standing, slots.living), key=list(_MARKS).index)
    marks = [_MARKS[standing] for standing in standings]
    marks[:0] = [(badges.HELPER, "$accent" if each.is_held else "$muted") for each in slots.helpers]
    if badges.next_out(slots):
        marks[-1] = (
            (badges.NEXT_OUT, "$warning") if slots.is_full else (badges.DETACHED, "underline")
        )
    return [*marks, (badges.FREE * (slots.capacity - len(marks)), "$muted")]
