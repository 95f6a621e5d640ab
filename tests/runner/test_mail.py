"""The `mail` step, against an app that sends real mail to the real server."""

import json
import smtplib
from contextlib import suppress
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.app.local import free_port
from runner.app.outgoing import LARGEST_MESSAGE, servers_named_in
from runner.steps.mail_page import page_of

KEY = "k9Xw-Tq_mZr4vB7nLp2s"
SEND = "<button onclick=\"send('POST', '/api/mail', 0)\">Send</button> <label>Code <input></label>"


@pytest.fixture
def mails(play, monkeypatch):
    """A list of messages. The page's Send button makes the app send them all."""
    port, messages = free_port(), []
    monkeypatch.setenv("INTENTLY_SMTP_PORT", str(port))

    def send(visit):
        for message in messages:
            with smtplib.SMTP("localhost", port, "app") as server, suppress(smtplib.SMTPException):
                server.login("anyone", "anything")
                server.send_message(message)
        return json.dumps({})

    play.site.pages["/api/mail"] = send
    return messages


def letter(to="ada@example.com", subject="Sign in to Steep", text="Hello", html=None):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "app@example.com", to, subject
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    return message


def test_a_code_is_remembered_and_a_link_is_followed(play, mails):
    link = f"{play.site.url}/confirm/{KEY}"
    mails.append(letter(subject="Ihr Schlüssel", text="Your code is 481516."))
    mails.append(letter(to="Ada <ADA@example.com>", text=f"Go to {link}."))
    play.page("<h1>Confirmed</h1>", f"/confirm/{KEY}")
    test = play.passes(
        SEND,
        "click: Send",
        "mail: the code, to: ada@example.com, subject: Ihr Schlüssel",
        "remember: the code, as: code, text: code is *",
        "fill: Code, with: '${code}'",
        "expect: the app's tab is back, field: Code, value: '481516'",
        "mail: the link, to: 'ada@*', subject: Sign in to *",
        "click: the link",
        "expect: it is confirmed, text: Confirmed",
    )
    assert [(sent.step, sent.body) for sent in test.attempts[0].sent][1] == (2, "Sign in to Steep")
    written = play.result.model_dump_json() + json.dumps(play.project.lock("story"))
    assert "Xw-Tq" not in written


def test_a_message_runs_no_script_and_loads_nothing(play, mails):
    url = play.site.url
    html = f"""<meta http-equiv="refresh" content="0;url={url}/moved">
    <link rel="stylesheet" href="{url}/css"><img src="{url}/pixel">
    <iframe src="{url}/frame"></iframe>
    <p style="background: url({url}/paint)">Welcome</p><script>document.write("Ran")</script>"""
    mails.append(letter(html=html))
    play.passes(
        SEND,
        "click: Send",
        "mail: the welcome, to: ada@example.com",
        "expect: it is inert, text: Welcome, no_text: Ran, title: Sign in to Steep",
        "go: back",
        "expect: the app is back, element: the Send button",
    )
    assert {visit.path for visit in play.site.visits} <= {"/", "/api/mail", "/favicon.ico"}


def test_other_mail_does_not_count_and_is_listed(play, mails):
    mails += [letter(to="bob@example.com"), letter(subject="News")]
    mails.append(letter(text="x\n" * (LARGEST_MESSAGE // 2)))
    step = "mail: the link, to: ada@example.com, subject: Sign in *"
    play.page(SEND)
    play.steps(["click: Send, timeout: 60", step])
    failure = play.run(timeout=0.3).failure
    assert "refused one over the limit of 10,000,000 bytes" in failure.message
    assert failure.actual.splitlines() == [
        '"Sign in to Steep" to bob@example.com',
        '"News" to ada@example.com',
        "a refused message",
    ]


def test_a_message_counts_once_and_only_for_the_test_during_which_it_came(play, mails):
    mails.append(letter())
    play.page(SEND)
    wait = "mail: the link, to: ada@example.com"
    play.steps(["click: Send"], "a")
    play.steps([f"{wait}, timeout: 0.3"], "b")
    play.steps(["click: Send", wait, f"{wait}, timeout: 0.3"], "c")
    _, late, twice = play.run_all(workers=3)
    assert (late.failure.step, late.failure.actual) == (2, "no mail")
    assert twice.failure.message == "No further mail to ada@example.com came in 0.3 s"
    assert twice.failure.actual.endswith("which step 3 opened")


def test_an_app_that_already_runs_must_be_given_the_port(play):
    failure = play.fails("", "mail: the link, to: ada@example.com")
    assert "needs $INTENTLY_SMTP_PORT" in failure.message


def test_headers_and_plain_text_stay_text():
    page = page_of(letter(subject="<b>Hi</b>", text='<i> (http://a.test/?x=1&y="2")').as_bytes())
    assert "<b>" not in page
    assert '&lt;i&gt; (<a href="http://a.test/?x=1&amp;y=">' in page


@pytest.mark.parametrize(
    "content",
    [
        b"Content-Type: text/plain; charset=unheard-of\r\n\r\nHello",
        b"To: <<@>:;\r\nFrom: a@\r\nSubject: =?x?q?\xff?=\r\n\r\nHello",
        b"Content-Type: text/plain; charset=latin-1\r\n\r\nHello \xe9",
        b"Content-Disposition: inline; filename*\r\n\r\nHello",
        b"Content-Type: text/plain; charset=idna\r\n\r\nHello",
        b"Hello",
    ],
)
def test_a_malformed_mail_still_opens(content):
    assert "Hello" in page_of(content)


HEADERS = ["To", "Subject", "Content-Type", "Content-Disposition", "Content-ID"]
PIECES = [*'<>@";:,()*=\\ é', "=?utf-8?q?", "?=", "text/html", "image/png", "multipart/mixed"]
PIECES += ["; charset=", "; filename", "; boundary=b", "idna", "hex", "<script>"]


@given(st.dictionaries(st.sampled_from(HEADERS), st.lists(st.sampled_from(PIECES))))
def test_any_headers_give_a_page_in_which_they_are_text(headers):
    lines = "".join(f"{name}: {''.join(pieces)}\r\n" for name, pieces in headers.items())
    assert "<script>" not in page_of(f"{lines}\r\nHello".encode())


def test_a_server_starts_only_for_a_suite_that_names_it():
    assert servers_named_in(["steps:\n  - fill: E-mail\n  - click: 'Mail: sent: 3'"]) == set()
    assert servers_named_in(["steps:\n  - to: a\n    mail: b"]) == {"mail"}
    assert servers_named_in(["- {expect: a, sent: []}"]) == {"stub"}
    assert servers_named_in(["start: API=$INTENTLY_STUB_URL serve"]) == {"stub"}
