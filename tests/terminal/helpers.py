from agentcore_tui.terminal import Emulator, Reply


def terminal(output="", columns=10, rows=4, **options):
    emulator = Emulator(columns, rows, **options)
    emulator.feed(output.encode())
    return emulator


def shown(emulator):
    """The visible rows, with `|` between them and no blanks at the end."""
    return "|".join(row.rstrip(" ") for row in emulator.display).rstrip("|")


def snapshot(lines):
    return b"".join(lines.snapshot_pieces())


def pens(emulator, line):
    """One pen for each character of a line."""
    return [pen for text, pen in emulator.runs(line) for _ in text]


def all_lines(emulator):
    return range(emulator.first_line, emulator.top_line + emulator.rows)


def replies(emulator):
    return b"".join(event.data for event in emulator.take_events() if isinstance(event, Reply))


def numbered(start, stop):
    return "".join(f"{number}\r\n" for number in range(start, stop))


def link(target, text):
    return f"\x1b]8;;{target}\x1b\\{text}\x1b]8;;\x1b\\"
