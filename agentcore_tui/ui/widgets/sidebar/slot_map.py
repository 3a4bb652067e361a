"""The selected session's slots, one mark each."""

from textual.content import Content

from agentcore_tui.roster import Slots, Standing
from agentcore_tui.ui import looks
from agentcore_tui.ui.content import NOTHING, Part, assembled, plain, shortened
from agentcore_tui.ui.widgets.view import StateView

_MARKS = {
    Standing.HERE: (looks.ATTACHED, "$success"),
    Standing.ELSEWHERE: (looks.ELSEWHERE, "$accent"),
    Standing.KEPT: (looks.DETACHED, ""),
    Standing.DETACHED: (looks.DETACHED, ""),
    Standing.PROBABLY_GONE: (looks.GONE, "$muted"),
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
        style = "$warning bold" if slots.is_full else ""
        count = plain(f"{len(slots.taken)}/{slots.capacity}", style)
        title = assembled([("ROSTER · ", "$muted bold"), (slots.session.label, "bold")])
        return Content("\n").join(
            [
                shortened(title, width),
                assembled(_marks(slots)),
                count + plain(" slots, known here", "$muted"),
            ]
        )


def _marks(slots: Slots) -> list[Part]:
    standings = sorted(map(slots.standing, slots.living), key=list(_MARKS).index)
    marks = [_MARKS[standing] for standing in standings]
    marks[:0] = [(looks.HELPER, "$accent" if each.holder else "$muted") for each in slots.helpers]
    if looks.next_out(slots):
        marks[-1] = (looks.NEXT_OUT, "$warning") if slots.is_full else (looks.DETACHED, "underline")
    return [*marks, (looks.FREE * (slots.capacity - len(marks)), "$muted")]
