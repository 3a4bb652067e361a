import json

import pytest
from bedrock_agentcore.runtime.shell.protocol import ShellChannel, ShellFramer

from agentcore_tui.protocol import frames
from agentcore_tui.protocol.frames import Confirmed, Diagnostic, Exited, StartFailed


def status(outcome, metadata=None, **fields):
    return b"\x03" + json.dumps({"status": outcome, "metadata": metadata or {}, **fields}).encode()


def exit_with(**causes):
    listed = [{"reason": reason, "message": message} for reason, message in causes.items()]
    return status("Failure", reason="NonZeroExitCode", details={"causes": listed})


@pytest.mark.parametrize(
    ("message", "event"),
    [
        (b"\x01hi", frames.Output(b"hi")),
        (b"\x02odd \xff", Diagnostic("odd \ufffd")),
        (b"\x057", frames.HeartbeatEcho(b"7")),
        (b"\xff", frames.CloseNotice()),
        (status("Success", {"shellId": "a", "reconnected": False}), Confirmed(False)),
        (
            status("Success", {"shellId": "a", "reconnected": True, "bytesDropped": 9}),
            Confirmed(True, 9),
        ),
        (status("Success", {"shellId": "a"}), Confirmed(None)),
        (status("Success"), Exited(0)),
        (exit_with(ExitCode="7"), Exited(7)),
        (exit_with(ExitCode="137", Signal="9"), Exited(137, "SIGKILL")),
        (exit_with(ExitCode="many"), Exited(None)),
        (status("Failure", {"shellId": "a"}, message="no bash"), StartFailed("no bash")),
        (
            status("Failure", reason="InternalError", code=500),
            Diagnostic("InternalError (a passing error)"),
        ),
    ],
)
def test_decoding(message, event):
    assert frames.decode(message) == event


@pytest.mark.parametrize(
    "message", [b"", "text", b"\x09what", b"\x03{", b"\x03[]", b"\x03{}", status("Success", 5)]
)
def test_what_must_be_ignored(message):
    assert frames.decode(message) is None


def test_a_signal_gives_the_status_that_a_shell_would():
    assert Exited(None, "SIGTERM").shell_status == 143


def test_sizes_stay_within_the_service_s_bounds():
    assert json.loads(frames.encode_resize(0, 5000)[1:]) == {"width": 1, "height": 1000}


def test_frames_agree_with_the_python_sdk():
    sdk = ShellFramer()
    assert frames.encode_input("é\r".encode()) == sdk.encode_stdin("é\r")
    assert frames.encode_resize(120, 40) == sdk.encode_resize(120, 40)
    assert frames.encode_heartbeat() == sdk.encode_heartbeat()
    assert sdk.decode(frames.KILL).channel is ShellChannel.CLOSE
    assert frames.decode(bytes([ShellChannel.STDOUT]) + b"x") == frames.Output(b"x")
    assert frames.decode(bytes([ShellChannel.STDERR]) + b"x") == Diagnostic("x")
    assert frames.Channel.STATUS == ShellChannel.STATUS
