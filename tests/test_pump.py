from agentcore_tui.shell.pump import OutputQueue, Pump
from tests.support.waiting import until


async def test_a_full_queue_makes_its_reader_wait_and_drops_nothing():
    fed = bytearray()
    queue = OutputQueue(Pump(), lambda data, _: fed.extend(data))
    data = bytes(range(256)) * 20_000
    queue.put(data, stale=False)
    await queue.room()
    assert len(data) - len(fed) <= 1024 * 1024
    await until(lambda: not queue)
    assert fed == data


async def test_a_flood_does_not_keep_another_shell_waiting():
    pump, order = Pump(), []
    flood, quiet = (OutputQueue(pump, lambda *_, name=name: order.append(name)) for name in "fq")
    flood.put(b"y" * 1_000_000, stale=False)
    quiet.put(b"$ ", stale=False)
    await until(lambda: not flood)
    assert order.index("q") == 1


async def test_a_backlog_of_frames_is_cut_between_them():
    chunks = []
    queue = OutputQueue(Pump(), lambda data, _: chunks.append(data))
    queue.put(b"\x1b[?2026h%s\x1b[?2026l" % (b"x" * 300) * 1000, stale=False)
    await until(lambda: not queue)
    assert len(chunks) > 1
    assert all(chunk.endswith(b"\x1b[?2026l") for chunk in chunks)
