"""Other people's sessions, and an answer that goes on until the test lets it end."""

import asyncio
import shlex

from tests.local.clients import aws_client

OTHER = "started-by-somebody-else-" + "1" * 12


def calls(service, operation):
    return sum(entry.kind == "request" and entry.detail == operation for entry in service.journal)


async def invoke_as_another(service, target, session_id=OTHER, **more):
    def invoke():
        client, arn = aws_client(service, "bedrock-agentcore"), service.arn(target)
        if ":runtime/" in arn:
            reply = client.invoke_agent_runtime(
                agentRuntimeArn=arn, runtimeSessionId=session_id, payload=b"{}", **more
            )
            return reply["response"].read()
        messages = [{"role": "user", "content": [{"text": "somebody else's words"}]}]
        reply = client.invoke_harness(
            harnessArn=arn, runtimeSessionId=session_id, messages=messages, **more
        )
        return list(reply["stream"])

    return await asyncio.to_thread(invoke)


class HeldAnswer:
    def __init__(self, folder):
        self._file = folder / "go"
        wait = f"until [ -e {shlex.quote(str(self._file))} ]; do sleep 0.02; done"
        self.prompt = f"run {wait}; echo held$((6*7))"

    def release(self):
        self._file.touch()
