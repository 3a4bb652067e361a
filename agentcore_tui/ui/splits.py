"""A tree of splits with a shell in each leaf, and where that puts them on the screen."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from textual.geometry import Region, Size

from agentcore_tui.model import ShellKey

SMALLEST_PANE = Size(20, 4)
"""With its title."""


@dataclass(frozen=True)
class Split:
    is_beside: bool
    first: "Node"
    second: "Node"
    share: float = 0.5
    """The first one's."""


Node = ShellKey | Split


class Edge(NamedTuple):
    """The line between a split's halves: a column of its own, or the lower half's titles."""

    split: Split
    whole: Region
    at: int


@dataclass
class Arrangement:
    panes: dict[ShellKey, Region] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    """Each comes before those inside it."""


def leaves(node: Node | None) -> list[ShellKey]:
    if isinstance(node, Split):
        return leaves(node.first) + leaves(node.second)
    return [node] if node else []


def swapped(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    if isinstance(node, Split):
        first, second = (swapped(half, old, new) for half in (node.first, node.second))
        return replace(node, first=first, second=second)
    return node


def split_around(node: Node | None, key: ShellKey) -> Split | None:
    """The one that has `key` for a half."""
    if not isinstance(node, Split):
        return None
    if key in (node.first, node.second):
        return node
    return split_around(node.first, key) or split_around(node.second, key)


def evened(node: Node) -> Node:
    if not isinstance(node, Split):
        return node
    first, second = (_across(half, node.is_beside) for half in (node.first, node.second))
    return Split(node.is_beside, evened(node.first), evened(node.second), first / (first + second))


def smallest(node: Node) -> Size:
    columns, rows = _across(node, True), _across(node, False)
    return Size(columns * (SMALLEST_PANE.width + 1) - 1, rows * SMALLEST_PANE.height)


def arranged(node: Node, region: Region, found: Arrangement | None = None) -> Arrangement:
    """Place the panes in `region`, which must be at least `smallest(node)`."""
    found = found or Arrangement()
    if not isinstance(node, Split):
        found.panes[node] = region
        return found
    size = _first_size(node, region, round(node.share * _room(node, region)))
    if node.is_beside:
        first, second = region.split_vertical(size)
        second = second.split_vertical(1)[1]
    else:
        first, second = region.split_horizontal(size)
    found.edges.append(Edge(node, region, first.right if node.is_beside else first.bottom))
    return arranged(node.second, second, arranged(node.first, first, found))


def moved(edge: Edge, to: int) -> Split:
    split, whole = edge.split, edge.whole
    size = _first_size(split, whole, to - (whole.x if split.is_beside else whole.y))
    return replace(split, share=size / _room(split, whole))


def _across(node: Node, is_beside: bool) -> int:
    """How many panes a line that way crosses at most."""
    if not isinstance(node, Split):
        return 1
    counts = _across(node.first, is_beside), _across(node.second, is_beside)
    return sum(counts) if node.is_beside == is_beside else max(counts)


def _room(split: Split, region: Region) -> int:
    return region.width - 1 if split.is_beside else region.height


def _first_size(split: Split, region: Region, wanted: int) -> int:
    first, second = (smallest(half)[not split.is_beside] for half in (split.first, split.second))
    return max(first, min(wanted, _room(split, region) - second))


# Each shell stores its own way down the tree, so a layout comes back with whichever shells do.

_Step = tuple[bool, float, bool]
"""Whether the split is beside, its share, and whether the shell is in its second half."""


def places(node: Node, name: str) -> dict[ShellKey, str]:
    return {key: json.dumps([name, steps]) for key, steps in _ways(node, ())}


def rebuilt(stored: Mapping[ShellKey, str]) -> dict[str, Node]:
    """The trees that `places` came from, by name."""
    ways: dict[str, dict[ShellKey, list[_Step]]] = {}
    for key, place in stored.items():
        name, steps = json.loads(place)
        ways.setdefault(name, {})[key] = steps
    return {name: _tree(of_one) for name, of_one in ways.items()}


def _ways(node: Node, steps: tuple[_Step, ...]) -> Iterator[tuple[ShellKey, tuple[_Step, ...]]]:
    if not isinstance(node, Split):
        yield node, steps
        return
    for is_second, half in (False, node.first), (True, node.second):
        yield from _ways(half, (*steps, (node.is_beside, node.share, is_second)))


def _tree(ways: dict[ShellKey, list[_Step]]) -> Node:
    if not (deeper := {key: steps for key, steps in ways.items() if steps}):
        return next(iter(ways))
    is_beside, share, _ = next(iter(deeper.values()))[0]
    sides = ({k: s[1:] for k, s in deeper.items() if s[0][2] == side} for side in (False, True))
    first, *second = [_tree(side) for side in sides if side]
    return Split(is_beside, first, second[0], share) if second else first
