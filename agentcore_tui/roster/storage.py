"""What of a session may outlive its VM, in words."""

from agentcore_tui.model import SessionRecord, Storage


def what_outlives(session: SessionRecord) -> list[str]:
    """A sentence for each thing that stopping the VM may not remove."""
    storage, session_id = session.storage or Storage(), session.key.session_id
    sentences = []
    if storage.mounts:
        sentences.append(
            f"Files under {', '.join(storage.mounts)} may come back under the session id "
            f"{session_id}. Session storage keeps nothing until the agent has been invoked."
        )
    if storage.has_volumes:
        sentences.append(
            "Its capacity provider keeps an instance and its volumes until you call "
            f"DeleteCapacityProviderSession with the session id {session_id}."
        )
    return sentences
