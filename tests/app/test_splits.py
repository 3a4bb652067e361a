"""The tree of splits, over random histories."""

from random import Random

import pytest
from textual.geometry import Region

from agentcore_tui.model import ShellKey
from agentcore_tui.ui import splits
from agentcore_tui.ui.splits import Split
from agentcore_tui.workspace.outcomes import Confirm, Opened, Option, Pending, when_opened


def random_tree(random):
    tree = ShellKey(None, "0")
    for number in range(1, random.randint(2, 7)):
        old, new = random.choice(splits.leaves(tree)), ShellKey(None, str(number))
        tree = splits.swapped(tree, old, Split(random.random() < 0.5, old, new, random.random()))
    return tree


@pytest.mark.parametrize("seed", range(30))
def test_panes_and_lines_fill_the_area_and_none_is_too_small(seed):
    tree = random_tree(random := Random(seed))
    least = splits.smallest(tree)
    area = Region(
        0, 0, least.width + random.choice((0, 1, 77)), least.height + random.choice((0, 30))
    )
    found = splits.arranged(tree, area)
    lines = [Region(e.at, e.whole.y, 1, e.whole.height) for e in found.edges if e.split.is_beside]
    regions = [*found.panes.values(), *lines]
    cells = [(x, y) for each in regions for x in each.column_range for y in each.line_range]
    assert sorted(cells) == [(x, y) for x in area.column_range for y in area.line_range]
    assert all(pane.width >= 20 and pane.height >= 4 for pane in found.panes.values())


@pytest.mark.parametrize("seed", range(30))
def test_a_layout_comes_back_whole_or_with_the_shells_that_do(seed):
    tree = random_tree(random := Random(seed))
    stored = splits.places(tree, "ours")
    assert splits.rebuilt(stored) == {"ours": tree}
    del stored[gone := random.choice(list(stored))]
    around = splits.split_around(tree, gone)
    other = around.second if around.first == gone else around.first
    assert splits.rebuilt(stored) == {"ours": splits.swapped(tree, around, other)}


async def test_a_split_happens_only_once_its_question_is_answered():
    async def work():
        return Opened("new")

    opened = []
    question = when_opened(Confirm("?", [], Option("Go on", lambda: Pending(work))), opened.append)
    pending = question.go_on.proceed()
    assert opened == []
    assert (await pending.work(), opened) == (Opened("new"), ["new"])
