"""What a runtime's agent does with a payload. A real one's replies are its own affair."""

import json
from typing import Any

from agentcore_tui.local import errors
from agentcore_tui.local.agent.invocation import Invocation


async def answer(invocation: Invocation, body: bytes) -> None:
    payload = _parsed(body)
    prompt = payload.get("prompt") if isinstance(payload, dict) else None
    verb, _, rest = prompt.partition(" ") if isinstance(prompt, str) else ("", "", "")
    if verb == "stream":
        await _stream(invocation, rest)
    elif verb == "play":
        await _play(invocation, rest.strip())
    elif verb == "run":
        status, output = await invocation.run_shell(rest)
        await _send_json(invocation, {"status": status, "output": output})
    else:
        await _send_json(invocation, {"result": "This agent is scripted.", "received": payload})


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise errors.runtime_refused("Received error (400) from runtime: not JSON.") from None


async def _send_json(invocation: Invocation, value: object) -> None:
    invocation.response.content_type = "application/json"
    await invocation.send(json.dumps(value).encode())


async def _send_event(invocation: Invocation, value: object) -> None:
    if not invocation.response.prepared:
        invocation.response.content_type = "text/event-stream"
    await invocation.send(f"data: {json.dumps(value)}\n\n".encode())


async def _stream(invocation: Invocation, text: str) -> None:
    async for word in invocation.words(text):
        await _send_event(invocation, word)


async def _play(invocation: Invocation, name: str) -> None:
    if name == "crash":
        raise errors.runtime_refused("Received error (500) from runtime.")
    await _stream(invocation, "The answer begins")
    if name == "cut":
        invocation.cut()
    elif name == "error":
        await _send_event(invocation, {"error": "division by zero", "error_type": "ZeroDivision"})
    else:
        await _send_event(invocation, {"plays": ["crash", "cut", "error"]})
