"""Counting what went wrong in the soak of restarts, from what was printed and what was started."""

import re
import sys
from collections import Counter

DROPPED, REPEATED = "lines dropped with no marker", "lines repeated with no marker"
_LINE_OR_MARKER = re.compile(r"<(\d+)>|^.*(?:lost|elsewhere|missed|was full|repeated).*$", re.M)


def audit_lines(text, first=None, last=None):
    """Check that the numbers count up. `first` and `last` are the ends, where they are known."""
    tally, markers = Counter(), []
    previous = None if first is None else first - 1
    for found in _LINE_OR_MARKER.finditer(text if last is None else f"{text}\n<{last + 1}>"):
        if found[1] is None:
            markers.append(found[0])
            tally["markers"] += 1
            continue
        number = int(found[1])
        missing = 0 if previous is None else number - previous - 1
        if missing:
            print(f"Line {number} follows {previous}. Markers: {markers}", file=sys.stderr)
        if missing < 0:
            tally[REPEATED] += not any("repeated" in marker for marker in markers)
        elif not any(missing == 1 or "repeated" not in each or ";" in each for each in markers):
            tally[DROPPED] += missing  # Any marker may cut one line in two.
        previous, markers = number, []
        tally["lines"] += last is None or number <= last
    return tally


def audit_tags(text, confirmed):
    """Each command wrote its tag as a line. One that was killed may have run, or not."""
    times = Counter(text.split())
    return Counter(
        {
            "commands run twice": sum(count > 1 for count in times.values()),
            "wrong results": sum(tag not in times for tag in confirmed),
        }
    )


class VmAudit:
    """Reads the service's journal, which keeps only its latest entries, as often as it is told."""

    def __init__(self, service):
        self.asked_for = 0
        self._service = service
        self._sessions = set()
        self._told = set()

    def read(self):
        journal = self._service.journal
        starts = Counter(entry.session_id for entry in journal if entry.kind == "vm_started")
        self._sessions |= set(starts)
        for session in {each for each, count in starts.items() if count > 1} - self._told:
            self._told.add(session)
            story = [f"{it.kind} {it.detail[:40]}" for it in journal if it.session_id == session]
            print("A VM started twice:", *story[-40:], sep="\n  ", file=sys.stderr)

    def tally(self):
        self.read()
        started, stopped = self._service.count("vm_started"), self._service.count("vm_stopped")
        return Counter(
            {
                "VMs left awake": started - stopped,
                "VMs started unasked": started - min(len(self._sessions), self.asked_for),
            }
        )
