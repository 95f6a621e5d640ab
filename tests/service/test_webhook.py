import hmac
import http.client
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghapp.jobs.events import EVENT_NAMES, Event, read_event
from ghapp.web.webhook import MAX_BYTES
from tests.service.harness import PATIENCE, get


def post(served, body, headers):
    return httpx.post(f"{served.url}/webhook", content=body, headers=headers, timeout=PATIENCE)


def stored(served):
    return [line for line in served.log if line["message"] == "stored a delivery"]


@pytest.mark.parametrize(
    "signature", [None, "", "sha256=" + "0" * 64, "sha1=" + "0" * 40, "sha256=é".encode()]
)
def test_a_wrong_signature_starts_nothing(served, new_repo, signature):
    before = stored(served)
    body, headers = served.github.signed("push", new_repo({"a": "a"}).push_event())
    del headers["X-Hub-Signature-256"]
    if signature is not None:
        headers["X-Hub-Signature-256"] = signature
    assert post(served, body, headers).status_code == 401
    assert stored(served) == before


def test_a_right_signature_by_sha1_is_refused(served):
    body, headers = served.github.signed("ping", {})
    digest = hmac.new(served.github.webhook_secret.encode(), body, "sha1").hexdigest()
    headers["X-Hub-Signature-256"] = f"sha1={digest}"
    assert post(served, body, headers).status_code == 401


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff\xfe", b"payload=%7B%7D", b"[" * 100_000, b"[]", b'{"action": "opened"}'],
    ids=["empty", "broken", "binary", "form", "deep", "list", "partial"],
)
def test_a_signed_body_that_github_would_not_send_is_refused(served, body):
    answer = post(served, *served.github.signed("pull_request", body))
    assert answer.status_code == 400
    assert answer.json()["error"].startswith("The body is not")


def test_a_body_over_the_limit_is_refused_before_it_is_sent(served):
    connection = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=PATIENCE)
    _, headers = served.github.signed("push", b"")
    connection.request("POST", "/webhook", headers=headers | {"Content-Length": MAX_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_chunked_body_over_the_limit_is_refused(served):
    _, headers = served.github.signed("push", b"")
    assert post(served, iter([b" " * MAX_BYTES, b" "]), headers).status_code == 413


def test_events_that_ask_for_nothing_get_a_2xx_and_no_job(served, new_repo):
    repo = new_repo({"a": "a"})
    repo.commit("topic", {"a": "b"})
    pull, before = repo.open_pull("topic"), stored(served)
    for event, payload in [
        ("ping", {"zen": "Keep it simple."}),
        ("star", repo.event("created")),
        ("pull_request", pull.event("labeled")),
        ("pull_request", pull.event("edited", changes={"title": {"from": "x"}})),
        ("push", repo.push_event("topic")),
        ("check_suite", repo.event("requested", check_suite={"head_sha": pull.sha})),
    ]:
        assert served.deliver(event, payload).json() == {"stored": False}
    assert stored(served) == before


def test_health_and_metrics_need_no_sign_in_and_name_no_repository(served):
    served.deliver("ping", {})
    assert get(f"{served.url}/healthz").json() == {"status": "ok"}
    metrics = get(f"{served.url}/metrics").text
    assert 'intently_webhook_seconds_count{status="200"}' in metrics
    assert "intently_workers 1.0" in metrics and "acme" not in metrics


SHA = "a" * 40
COMMON = {
    "repository": {"id": 1, "full_name": "a/b", "default_branch": "main"},
    "installation": {"id": 2},
}
CHECK = {"head_sha": SHA, "pull_requests": [{"number": 7}]}
VALID = {
    "pull_request": ("pull", {"action": "opened", "pull_request": {"number": 7}}),
    "push": ("push", {"ref": "refs/heads/main", "after": SHA}),
    "merge_group": (
        "queue",
        {
            "action": "checks_requested",
            "merge_group": {"head_sha": SHA, "base_sha": SHA, "base_ref": "refs/heads/main"},
        },
    ),
    "check_run": ("rerun", {"action": "rerequested", "check_run": CHECK}),
    "check_suite": ("rerun", {"action": "rerequested", "check_suite": CHECK}),
    "deployment_status": (
        "deployment",
        {"deployment": {"sha": SHA}, "deployment_status": {"state": "failure"}},
    ),
    "repository": ("repository", {"action": "renamed"}),
    "installation": ("uninstall", {"action": "deleted"}),
    "installation_repositories": ("remove", {"repositories_removed": [{"id": 1}]}),
}
"""For each event, the kind of job that it makes, and the smallest payload that does."""
NAMES = st.sampled_from(sorted(EVENT_NAMES))
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)


@given(NAMES, JSON)
def test_a_valid_payload_is_read_whatever_github_adds_to_it(name, added):
    kind, payload = VALID[name]
    event = read_event(name, "delivery", COMMON | payload | {"new_field": added})
    assert (event.kind, event.id, event.installation) == (kind, "delivery", 2)
    assert Event.model_validate_json(event.model_dump_json()) == event


@given(NAMES, JSON, st.data())
def test_a_payload_with_a_wrong_part_is_refused_or_gives_the_same_kind_of_job(name, wrong, data):
    kind, payload = VALID[name]
    payload = COMMON | payload
    key = data.draw(st.sampled_from(sorted(payload)))
    if isinstance(payload[key], dict) and data.draw(st.booleans()):
        wrong = payload[key] | {data.draw(st.sampled_from(sorted(payload[key]))): wrong}
    with suppress(ValueError):  # any other exception would be a 500
        event = read_event(name, "delivery", payload | {key: wrong})
        assert event is None or event.kind == kind
