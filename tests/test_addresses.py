import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.model import Auth, Kind, SessionKey, SessionRecord, parse_arn
from agentcore_tui.workspace.addresses import Unlisted, open_command, read_pasted
from agentcore_tui.workspace.request import Request

TEXT = "arn:aws:bedrock-agentcore:us-west-2:123456789012:runtime/agent-abcdefghij"
ARN = parse_arn(TEXT)[0]
SESSION = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.mark.parametrize(
    "pasted",
    [
        f"agentcore exec --it --runtime {TEXT} --region us-west-2 "
        f"--session-id {SESSION} --shell-id b",
        f"$ agentcore exec --it \\\r\n  --runtime '{TEXT}' \\\n"
        f'  --session-id={SESSION} \\ \n --shell-id "b"\n',
        f"agentcore exec `\n –-runtime “{TEXT}” `\n —session-id\u00a0{SESSION} --shell-id b --it",
        f"  agentcore-tui open agent --shell-id b --session-id {SESSION}",
    ],
)
def test_a_reattach_command_as_it_gets_pasted(pasted):
    assert read_pasted(pasted, [ARN], None) == Request(ARN, SESSION, "b")


@pytest.mark.parametrize(
    "pasted", [SESSION, f' "{SESSION}"\n', f"session.id: {SESSION},", f'"id": "{SESSION}",']
)
def test_a_bare_id_goes_with_the_selected_target(pasted):
    assert read_pasted(pasted, [], ARN) == Request(ARN, SESSION)


@pytest.mark.parametrize("target", ["agent-abcdefghij", "agent", TEXT])
def test_aws_s_current_line(target):
    other = parse_arn(TEXT.replace("runtime/", "harness/"))[0]
    pasted = (
        f"To reconnect: agentcore runtime shell --id {target} --qualifier live "
        f"--session-id {SESSION} --shell-id b --region us-west-2"
    )
    assert read_pasted(pasted, [other, ARN], other) == Request(ARN, SESSION, "b", "live")


@pytest.mark.parametrize(
    ("start", "wanted"),
    [
        ("agentcore runtime shell --id=new-0123456789", ("new-0123456789", Kind.RUNTIME, None)),
        ("agentcore harness shell --id agent", ("agent", Kind.HARNESS, None)),
        (
            "agentcore runtime shell --region eu-west-1 --id agent",
            ("agent", "runtime", "eu-west-1"),
        ),
        ("agentcore exec --it --runtime other", ("other", Kind.RUNTIME, None)),
        ("agentcore-tui open other", ("other", None, None)),
        ("agentcore-tui open agent --profile prod", ("agent", None, None)),
    ],
)
def test_a_target_that_is_not_known_is_left_to_look_up(start, wanted):
    pasted = read_pasted(f"{start} --session-id {SESSION}", [ARN], ARN)
    assert isinstance(pasted, Unlisted)
    assert (pasted.name, pasted.kind, pasted.region) == wanted


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("agentcore runtime shell --id", "target is missing"),
        ("agentcore harness shell", "Which target"),
        ("agentcore exec --region eu-west-1", "Which target"),
        (f"agentcore exec --runtime {TEXT} --region eu-west-1", "Give only one"),
        ("agentcore runtime shell --id other --region west", "'west'"),
    ],
)
def test_a_line_at_odds_with_the_selected_target_is_refused(start, words):
    with pytest.raises(UserError, match=words):
        read_pasted(f"{start} --session-id {SESSION}", [ARN], ARN)


def test_an_endpoint_arn_gives_the_qualifier():
    pasted = f"{TEXT}/runtime-endpoint/staging {SESSION}"
    assert read_pasted(pasted, [], None) == Request(ARN, SESSION, qualifier="staging")


def test_our_own_command_reads_back_whole():
    session = SessionRecord(SessionKey(ARN, SESSION), 0, "staging", profile="dev", auth=Auth.BEARER)
    expected = Request(ARN, SESSION, "b", "staging", Auth.BEARER, "dev")
    assert read_pasted(open_command(session, "b"), [], None) == expected


@pytest.mark.parametrize(
    ("pasted", "words"),
    [
        ("", "Paste a session id"),
        ("short", "'short'"),
        (SESSION, "Which target"),
        ("arn:x", "'arn:x'"),
    ],
)
def test_what_cannot_be_read_says_why(pasted, words):
    with pytest.raises(UserError, match=words):
        read_pasted(pasted, [], None)
