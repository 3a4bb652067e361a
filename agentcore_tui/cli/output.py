"""Results on stdout and messages on stderr, with outside text made harmless."""

import json
from collections.abc import Sequence

import click

from agentcore_tui.text import printable

OWN_FAILURE = 255
"""The status, as with ssh, of a failure that must not be taken for the remote side's."""


def say(message: str) -> None:
    for line in message.split("\n"):
        click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    cells = [list(headings), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        line = "  ".join(map(set_cell_size, row, widths)).rstrip()
        click.secho(line, bold=True) if index == 0 else click.echo(line)
