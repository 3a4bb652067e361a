"""Whether a shell is certainly at an empty prompt, so that a typed line is a command."""

from dataclasses import dataclass, replace

from agentcore_tui.terminal import Prompt

# Keys that were typed ahead of a prompt show only a moment after it.
_SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class PromptWatch:
    """The last input that the shell was sent, and what its marks had shown by then."""

    before: Prompt
    at: float = 0
    """When it was sent, or when a prompt last came after it. Zero if there has been no input."""
    ends_line: bool = False
    is_one_line: bool = False
    """It was a whole command line, typed at a prompt that was certain."""

    def prompted(self, now: float) -> "PromptWatch":
        """Wait afresh, since lines that were typed ahead may yet be read at this new prompt."""
        return replace(self, at=now) if self.at else self

    def is_certain(self, prompt: Prompt, now: float) -> bool:
        if not prompt.is_waiting:
            return False
        has_run = prompt.commands > self.before.commands
        if self.is_one_line:
            return has_run
        is_later = prompt.prompts > self.before.prompts and now - self.at > _SETTLE_SECONDS
        # A background job may have printed behind the prompt.
        return is_later and (prompt.is_untouched or (self.ends_line and has_run))
