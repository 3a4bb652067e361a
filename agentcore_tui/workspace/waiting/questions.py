"""Reading the screens that have changed, once a second, and telling of new questions."""

from weakref import WeakValueDictionary

from agentcore_tui.attention.judge import Judge
from agentcore_tui.attention.rules import Rule, built_in_rules
from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice, ShellKey
from agentcore_tui.shell import AttachedShell
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.held.unattended import Unattended
from agentcore_tui.workspace.waiting.watch import QuestionWatch

_BETWEEN_CALLS_SECONDS = 5.0


class Questions:
    def __init__(
        self, shells: HeldShells, unattended: Unattended, audience: Audience, clock: Clock
    ) -> None:
        self._shells = shells
        self._unattended = unattended
        self._audience = audience
        self._clock = clock
        self._judge = Judge(built_in_rules(), self._tell_of_slow_rule)
        self._watches = WeakValueDictionary[ShellKey, QuestionWatch]()
        self._due: set[QuestionWatch] = set()
        self.asked: Signal[[ShellKey, str]] = Signal()
        """A shell that a window or `attach` has claimed asks this."""
        shells.created.connect(self._watch)

    def use(self, rules: tuple[Rule, ...]) -> None:
        """Judge every shell by these from now on."""
        if rules != self._judge.rules:
            self._judge.rules = rules
            self._due.update(self._watches.values())

    def watch_of(self, shell: AttachedShell) -> QuestionWatch:
        return self._watches[shell.key]

    def is_still_asked(self, shell: AttachedShell) -> bool:
        """Whether its marked question is on its screen now. The mark can be a moment behind."""
        watch = self.watch_of(shell)
        return watch.read(self._judge).question == watch.marks.question

    def has_looked_since_keys(self, shell: AttachedShell) -> bool:
        watch = self.watch_of(shell)
        return watch.looked_at >= watch.typed_at

    def review(self) -> None:
        for watch in list(self._due):
            is_held = self._shells.find(watch.shell.key) is watch.shell
            if not is_held or (watch.look(self._judge) and self._tell(watch)):
                self._due.discard(watch)

    def _watch(self, shell: AttachedShell) -> None:
        watch = QuestionWatch(shell, self._shells.marker_of(shell), self._due.add)
        self._watches[shell.key] = watch
        shell.subscribe(watch)

    def _tell(self, watch: QuestionWatch) -> bool:
        """Tell of a new question. Returns False if that must wait, so soon after the last."""
        key, question, now = watch.shell.key, watch.marks.question, self._clock.monotonic()
        if not (question and watch.is_untold):
            return True
        if now - watch.told_at < _BETWEEN_CALLS_SECONDS:
            return False
        watch.is_untold, watch.told_at = False, now
        if self._unattended.is_attended(key):
            self.asked.send(key, question.text)
        else:
            self._unattended.tell_of_call(key, question.text)
        return True

    def _tell_of_slow_rule(self, rule: Rule) -> None:
        text = (
            f"The rule '{rule.name}' in attention.toml takes too long, and is off until you "
            "change it. Use fewer repeats."
        )
        self._audience.notify(Notice(text, Level.WARNING))
