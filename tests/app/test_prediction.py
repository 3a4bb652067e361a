"""Keys drawn before their echo, against real programs."""

import contextlib
import gc
import re

import pytest

from agentcore_tui.aws.link.link import Link
from agentcore_tui.config import Config
from agentcore_tui.terminal import Emulator
from agentcore_tui.ui.widgets.terminal.prediction.line import keys_in
from agentcore_tui.ui.widgets.terminal.prediction.local_echo import LocalEcho
from agentcore_tui.ui.widgets.terminal.prediction.predictor import Predictor
from tests.support.desk import transcript
from tests.support.programs import needs
from tests.support.servers import write_config
from tests.support.terminal import ESCAPE, LEFT, RIGHT, UP
from tests.support.waiting import until

BACKSPACE = "\x7f"
SECRET = "zqzq"


class Typist:
    """On a link that the test can hold up, by a clock that only the test moves."""

    def __init__(self, desk, network):
        self.desk, self._network = desk, network

    @property
    def row(self):
        """Up to the cursor, as the user sees it."""
        screen = self.desk.tty.emulator
        line, x = screen.top_line + screen.cursor.y, screen.cursor.x
        return (
            screen.text_between((line, 0), (line, x))
            + "‸"
            + screen.text_between((line, x), (line, 99))
        )

    @property
    def underlined(self):
        screen = self.desk.tty.emulator
        runs = screen.runs(screen.top_line + screen.cursor.y)
        return "".join(text for text, pen in runs if pen.underline)

    async def sees(self, row):
        await until(lambda: self.row == row, lambda: f"{self.row!r} on:\n{self.desk.text}")

    async def painted(self):
        await self.desk.attempt(self.desk.app.main.terminal._paint)

    @contextlib.asynccontextmanager
    async def in_flight(self):
        self._network.flowing.clear()
        try:
            yield
            await self.painted()
            self.desk.clock.advance(self.desk.tab.link.round_trip)
        finally:
            self._network.flowing.set()

    async def confirms(self, keys, row):
        async with self.in_flight():
            await self.desk.type(keys)
        await until(lambda: row in transcript(self.desk.tab), lambda: self.desk.text)


def at_a_prompt(then=b""):
    emulator = Emulator(40, 5)
    emulator.feed(b"$ " + then)
    return emulator, Predictor(emulator)


def held_by(predictor):
    """The text in its attributes, and in those of its parts."""
    parts = [predictor, *vars(predictor).values()]
    return repr([getattr(part, "__dict__", None) for part in parts])


@pytest.fixture
async def start(new_desk, network, clock, monkeypatch):
    async def start(predict="auto", seconds=0.15):
        monkeypatch.setattr(Link, "round_trip", seconds)
        desk = new_desk(size=(80, 24), config=Config(keep=False, predict=predict))
        await desk.open()
        typist = Typist(desk, network)
        await typist.sees("~ $‸")
        clock.stop_running()
        clock.advance(1)
        return typist

    return start


async def test_keys_show_at_once_after_one_is_confirmed_and_only_in_the_view(start, cli):
    typist = await start()
    desk = typist.desk
    async with typist.in_flight():
        await desk.type("e")
        await typist.painted()
        assert typist.row == "~ $‸"
    await typist.sees("~ $ e‸")
    async with typist.in_flight():
        await desk.type(f"cho 日本xy{BACKSPACE}{LEFT * 3}{RIGHT}é")
        await typist.sees("~ $ echo 日é‸本x")
        assert typist.underlined == "cho 日é本x"
        assert (
            transcript(desk.tab).strip()
            == (await cli("capture", "shell-1")).stdout.strip()
            == "~ $ e"
        )
    # One key's echo can come in two pieces, and then the real row shows before it is complete.
    await until(
        lambda: (typist.row, typist.underlined) == ("~ $ echo 日é‸本x", ""), lambda: desk.text
    )


@pytest.mark.parametrize(
    ("predict", "seconds", "row", "underlined"),
    [
        ("auto", 0.02, "~ $ e‸", ""),
        ("auto", 0.05, "~ $ ec‸", ""),
        ("always", 0.02, "~ $ ec‸", ""),
        ("never", 0.15, "~ $ e‸", ""),
    ],
)
async def test_the_setting(start, predict, seconds, row, underlined):
    typist = await start(predict, seconds)
    await typist.confirms("e", "$ e")
    async with typist.in_flight():
        await typist.desk.type("c")
        await typist.painted()
        assert (typist.row, typist.underlined) == (row, underlined)


@pytest.mark.parametrize(
    "reset", ["\r", "\x01", "\t", "\x1b[200~\x1b[201~", "\x1b[O\x1b[I", "\x1b[A"]
)
async def test_nothing_is_drawn_behind_a_key_that_may_change_everything(start, reset):
    typist = await start()
    await typist.confirms("e", "$ e")
    async with typist.in_flight():
        await typist.desk.type(f"c{reset}")
        await typist.desk.type(SECRET)
        await typist.painted()
        assert typist.row == "~ $ ec‸"


async def test_a_guess_with_no_echo_goes_and_no_more_are_made(start):
    typist = await start()
    await typist.confirms("e", "$ e")
    async with typist.in_flight():
        await typist.desk.type("c")
        await typist.sees("~ $ ec‸")
        typist.desk.clock.advance(0.25)
        await typist.sees("~ $ e‸")
        await typist.desk.type("h")
        await typist.painted()
        assert typist.row == "~ $ e‸"


async def test_the_prompt_is_never_rubbed_out(start):
    typist = await start()
    await typist.confirms("e", "$ e")
    async with typist.in_flight():
        await typist.desk.type(BACKSPACE * 4)
        await typist.sees("~ $‸")
        assert typist.desk.tty.emulator.cursor.x == len("~ $ ")


async def test_nothing_is_predicted_while_disconnected(start, network):
    typist = await start()
    await typist.confirms("e", "$ e")
    network.offline = True
    network.reset()
    await until(lambda: typist.desk.tab.phase.name != "ATTACHED")
    await typist.desk.type(SECRET)
    await typist.painted()
    assert "zq" not in typist.desk.sent


@needs("vim")
async def test_vims_normal_mode_draws_no_commands(start, tmp_path):
    typist = await start()
    desk = typist.desk
    (tmp_path / "f").write_text("lll aaa\n")
    await desk.type(f"\x1b[200~vim -u NONE -N -n {tmp_path}/f\x1b[201~\r")
    await typist.sees("‸lll aaa")
    desk.clock.advance(1)
    await typist.confirms("l", "lll")
    await typist.sees("l‸ll aaa")
    async with typist.in_flight():
        await desk.type("w")
        await typist.painted()
        assert typist.row == "l‸ll aaa"
    await typist.sees("lll ‸aaa")
    await typist.confirms("i", "INSERT")
    await typist.sees("lll ‸aaa")
    await typist.confirms("b", "baaa")
    await typist.sees("lll b‸aaa")
    async with typist.in_flight():
        await desk.type(f"c{ESCAPE}")
        await desk.type("dd")
        await typist.sees("lll bc‸aaa")


MASKED = "while read -rsn1 c && [ \"$c\" ]; do printf '%s'; done"


@pytest.mark.parametrize(
    ("prompt", "reader", "first_keys", "echo", "is_drawn"),
    [
        ("Name> ", "read", "jk", "jk", True),
        ("Name> ", "read -s", "jk", "", False),
        ("Name> ", MASKED % "*", "**", "**", False),
        ("Name> ", MASKED % "x", "xx", "xx", False),
        (r"Name> \e[8m", "read", "jk", "jk", False),
        # Typed ahead: the tty echoes the start of it.
        ("Name: ", "read -n2; read -s", "jk", "jk", False),
        ("Name 50% ", "read -n2; read -s", "jk", "jk", False),
        (r"\e[?1049h\e[?2004hName ", "read -n2; read -s", "jk", "jk", False),
        ("Name of token> ", "read -n2; read -s", "jk", "jk", False),
    ],
)
async def test_a_secret_is_never_drawn(start, tmp_path, prompt, reader, first_keys, echo, is_drawn):
    typist = await start()
    desk = typist.desk
    hide = "stty -echo; " * (echo != "jk")
    (tmp_path / "ask").write_text(f"{hide}clear; printf %b '{prompt}'; {reader}")
    await desk.type(f"\x1b[200~. {tmp_path}/ask\x1b[201~")
    await typist.confirms("\r", "Name")
    desk.clock.advance(1)
    for count, key in enumerate(first_keys, 1):
        await typist.confirms(key, f" {echo[:count]}" if echo else "Name")
    async with typist.in_flight():
        await desk.type(SECRET)
        await typist.painted()
        assert (SECRET in desk.sent) == is_drawn


async def test_a_recalled_command_does_not_vouch_for_a_password_behind_it(start):
    typist = await start()
    async with typist.in_flight():
        await typist.desk.type(f"{UP}\rsu{SECRET}")
        typist.desk.tab.output(b"su")
        await typist.painted()
        assert typist.row == "~ $ su‸"


async def test_the_late_echo_of_a_command_does_not_vouch_for_a_password_behind_it(start):
    typist = await start()
    shell = typist.desk.tab
    async with typist.in_flight():
        await typist.desk.type(f"su\rsu{SECRET}")
        for echo in b"s", b"u":
            shell.output(echo)
            await typist.painted()
            assert typist.row in ("~ $ s‸", "~ $ su‸")


@pytest.mark.parametrize("look", [b"\x1b[2m", b"\x1b[90m", b""])
@pytest.mark.parametrize("keys", ["c", RIGHT, BACKSPACE])
def test_nothing_is_drawn_in_front_of_a_hint(look, keys):
    emulator, predictor = at_a_prompt()
    predictor.sent("e", due=1)
    emulator.feed(b"e\x1b7%scho hello\x1b8" % look)
    predictor.review(0.5)
    predictor.sent(keys_in(keys.encode()), due=2)
    assert predictor.guess() is None


def test_a_placeholder_that_comes_back_is_not_pushed_along():
    emulator, predictor = at_a_prompt(b"\x1b7Ask anything\x1b8")
    for key, echo, guess in [("a", b"a\x1b[K", None), (BACKSPACE, b"\bAsk anything\x1b8", "$")]:
        predictor.sent(key, due=1)
        assert (predictor.guess() and predictor.guess().text.strip()) == guess
        emulator.feed(echo)
        predictor.review(0.5)
    predictor.sent("b", due=1)
    assert predictor.guess() is None


def test_text_that_the_cursor_went_back_over_is_still_pushed_along():
    emulator, predictor = at_a_prompt()
    for key, echo in [("ab", b"ab"), (LEFT, b"\b")]:
        predictor.sent(keys_in(key.encode()), due=1)
        emulator.feed(echo)
        predictor.review(0.5)
    predictor.sent("c", due=1)
    assert predictor.guess().text.strip() == "$ acb"


@pytest.mark.parametrize("seconds", [0.02, 0.15])
async def test_no_key_is_held_once_nothing_can_be_predicted_from_it(start, seconds):
    typist = await start("auto", seconds)
    await typist.desk.runs("read -sp Secret$((1))", "Secret1")
    await typist.desk.type(SECRET)
    # isinstance raises for a weak proxy that has died.
    (echo,) = (
        it for it in gc.get_objects() if type(it) is LocalEcho and it._shell is typist.desk.tab
    )
    if seconds > 0.04:
        assert SECRET in held_by(echo._predictor)
        typist.desk.clock.advance(1)
    await until(lambda: SECRET not in held_by(echo._predictor))


def test_an_overdue_echo_that_comes_in_parts_does_not_vouch_for_a_password():
    emulator, predictor = at_a_prompt()
    predictor.sent("su", due=1)
    predictor.review(1)
    predictor.sent(keys_in(b"\r"), due=2)
    predictor.sent(f"su{SECRET}", due=3)
    for echo, now in (b"s", 1.5), (b"u", 2.5):
        emulator.feed(echo)
        predictor.review(now)
    assert predictor.guess() is None


def test_an_overdue_echo_does_not_vouch_for_a_password_and_prediction_comes_back():
    emulator, predictor = at_a_prompt()
    predictor.sent(keys_in(b"su\r"), due=1)
    predictor.review(1)
    predictor.sent(f"su{SECRET}", due=3)
    for echo in b"s", b"u", b"\r\nPassword: \r\n$ ":
        emulator.feed(echo)
        predictor.review(2)
        assert predictor.guess() is None
    predictor.sent(keys_in(b"\r"), due=3)
    predictor.review(3)
    guessed = ""
    for key in "abcdefghij":
        predictor.sent(key, due=5)
        guessed += key * bool(predictor.guess())
        emulator.feed(key.encode())
        predictor.review(4)
    assert guessed == "hij"


def test_prediction_comes_back_after_a_password_though_the_words_are_short():
    emulator, predictor = at_a_prompt()
    predictor.sent(keys_in(b"a long password\r"), due=1)
    predictor.review(1)
    guessed = ""
    for now, key in enumerate("ls -l a b cd", 2):
        predictor.sent(key, due=now + 0.5)
        guessed += key * bool(predictor.guess())
        emulator.feed(key.encode())
        predictor.review(now)
    assert guessed == " cd"


async def test_prediction_through_a_real_terminal(service, network, launch):
    write_config("keep = false")
    network.delay = 0.25
    app = launch("open", "support_agent")
    await app.shows("~ $")
    for count, key in enumerate("abcdefghijklmnopqrstuvw", 1):
        app.type(key)
        await app.shows("$ " + "abcdefghijklmnopqrstuvw"[:count])
        if is_underlined := re.search(rb"\x1b\[4(;[\d;]+)?m[a-w]", app.received):
            break
    assert is_underlined
    await app.runs("\x15read -sp 'Secret> '; echo got$((1))", "│Secret>")
    await app.runs(SECRET, "got1")
    assert b"zq" not in app.received


async def test_the_first_keys_in_a_new_shell_arrive_from_very_far_away(service, network, launch):
    write_config("keep = false")
    network.delay = 0.3
    app = launch("open", "support_agent")
    await app.shows("~ $")
    await app.runs("echo first$((1))", "first1")
    await until(lambda: network.connections >= 2)  # The trial of replays has renewed it.
    assert "may not have arrived" not in app.text
