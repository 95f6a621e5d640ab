"""A declared secret is in nothing that a run leaves behind."""

import base64
import html
import json
import zipfile
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from runner.app.log import Log
from runner.evidence.redact import MASK, Redactor
from runner.evidence.secrets import dotenv_secrets, stored_tokens
from runner.evidence.trace import scrub_trace
from runner.report import write_junit, write_reports
from tests.support.site import Reply

SECRET = 'pä$$ "w0rd"/+<x>'
SPELLINGS = [
    str,
    str.upper,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text)),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(json.dumps(text, ensure_ascii=False)[1:-1])[1:-1],
    lambda text: repr(text.encode())[2:-1],
]
SECRETS = (
    st.text("abXY09 \"'\\/+&<%é€😀", min_size=8, max_size=20)
    .map(str.strip)
    .filter(lambda text: len(text) >= 8)
)


@given(SECRETS, st.sampled_from(SPELLINGS))
def test_a_secret_is_found_however_it_is_spelt(secret, spell):
    redacted = Redactor([secret])(f"|{spell(secret)}|")
    assert redacted.replace("\\", "") == f"|{MASK}|"


@given(
    SECRETS, st.binary(max_size=5), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode])
)
def test_a_secret_is_found_in_base64_at_any_alignment(secret, before, encode):
    redacted = Redactor([secret])(encode(before + secret.encode() + b"..").decode())
    assert MASK in redacted
    assert len(redacted.replace(MASK, "")) <= len(encode(before + b"......"))


def test_cutting_never_leaves_half_a_secret_and_redacting_twice_changes_nothing():
    redact = Redactor(["hunter2hunter2", "secret"])
    assert redact.cut("the key is hunter2hunter2 indeed", 20) == f"the key is {MASK}…"
    assert redact(redact("a secret")) == f"a {MASK}"
    assert redact("at https://ada:pw@example.com/") == f"at https://ada:{MASK}@example.com/"


def test_a_trace_that_still_holds_a_secret_is_withheld(tmp_path):
    with zipfile.ZipFile(tmp_path / "raw.zip", "w") as raw:
        raw.writestr("trace.trace", json.dumps({"pin": 12345678}))
    assert not scrub_trace(tmp_path / "raw.zip", tmp_path / "clean.zip", Redactor(["12345678"]))
    assert not (tmp_path / "clean.zip").exists()


def test_no_file_of_a_traced_failure_holds_the_secret_or_the_session(play, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    session = "c00kie-5f1e9d7b3a"
    play.site.pages["/api/login"] = lambda visit: Reply(
        {"echo": visit.body}, headers={"Set-Cookie": f"sid={session}; Path=/"}
    )
    play.page("""<label>Password <input type=password id=p></label><button onclick="
        console.log(p.value); say('You typed ' + p.value);
        fetch('/api/login?p=' + encodeURIComponent(p.value),
          {method: 'POST', body: JSON.stringify({p: p.value}),
          headers: {'X-Auth': btoa(unescape(encodeURIComponent('ada:' + p.value)))}})
        .then(() => fetch('/api/me'))">Sign in</button>""")
    play.steps(
        [
            "fill: Password, with: '${secrets.PASSWORD}'",
            "click: Sign in",
            "call: /api/me",
            "expect: x, text: Welcome",
        ]
    )
    test = play.run(trace=True, timeout=1)
    write_reports(play.result, play.project.out)
    write_junit(play.result, play.project.out / "junit.xml")

    assert test.failure.actual == f"You typed {MASK} Password Sign in"
    with zipfile.ZipFile(play.project.out / test.attempts[0].trace) as trace:
        contents = [trace.read(name) for name in trace.namelist()]
    assert any(b"/api/login" in content for content in contents)
    contents += [path.read_bytes() for path in play.project.root.rglob("*") if path.is_file()]
    encoded = base64.b64encode(f"ada:{SECRET}".encode())[8:20]
    for needle in (b"w0rd", session.encode(), encoded):
        assert not any(needle in content for content in contents)


def test_a_screenshot_does_not_depend_on_the_secret_that_the_page_shows(play, monkeypatch):
    play.page(
        "<style>output {display: block}</style><input placeholder=Key "
        "oninput='say(this.value)' style='caret-color: transparent'>"
    )
    play.steps(["fill: Key, with: '${secrets.KEY}'", "expect: x, text: Welcome"])
    pictures = []
    for secret in ("first-secret", "other-wisdom"):
        monkeypatch.setenv("KEY", secret)
        pictures.append(
            (play.project.out / play.run(timeout=0.4).attempts[0].screenshot).read_bytes()
        )
    assert pictures[0] == pictures[1]


@given(SECRETS, st.integers(6, 19))
def test_a_token_that_is_learnt_after_a_cut_is_still_masked(token, kept):
    redact = Redactor()
    recorded = redact.cut(f"|{token}|" + "." * 30, 1 + min(kept, len(token) - 1) + 1)
    redact.add_tokens([token])
    assert redact(recorded) == f"|{MASK}…"


def test_a_lock_is_not_changed_by_what_one_run_learns():
    redact = Redactor(["declared-value"])
    redact.add("from-dotenv", declared=False)
    redact.add_tokens(["from-session"])
    text = "declared-value from-dotenv from-session"
    assert redact(text) == f"{MASK} {MASK} {MASK}"
    assert redact.declared(text) == f"{MASK} from-dotenv from-session"


def test_a_log_is_cut_only_where_no_secret_is_halved(tmp_path, monkeypatch):
    key = "\n".join(letter * 40 for letter in "XYZ")
    (log := Log(tmp_path / "log")).path.write_text(f"up\nkey {key}\nend\n")
    assert log.line_start(len("up\nkey XXX")) == len("up\n")
    monkeypatch.setattr("runner.app.log.LOG_LIMIT", 60)
    assert Redactor([key])(log.read()) == f"{MASK}\nend\n"


def test_the_secret_values_of_a_dotenv_are_told_from_its_settings():
    settings = """\ufeffDEBUG=true\r
        PORT=3000
        NODE_ENV=development
        AUTH_MODE=passwordless
        TOKEN_TTL=86400000
        PRIVATE_KEY=./keys/dev.pem
        API_URL=http://localhost:3000/api
        DB_NAME=teashop
        DB_PASSWORD=teashop
        export MAIL_PASSWORD="two words" # a comment
        STRIPE_KEY='sk_test_abc'
        SCHLUESSEL=9f8e7d6c5b4a39281706
        QUEUE=amqp://shop:s3cr%40t!@localhost/jobs
    """
    expected = {"two words", "sk_test_abc", "9f8e7d6c5b4a39281706", "s3cr@t!"}
    assert dotenv_secrets(settings.encode()) == expected


def test_tokens_are_told_from_what_else_a_browser_holds():
    stored = {
        "theme": "solarized-dark",
        "user": "ada@example.com",
        "todos": '[{"key": "groceries-1", "author": "ada-1815", "session": "Morning-yoga"}]',
        "sitzung": "a81bc81bdead4e5d",
        "state": '{"auth": {"accessToken": "abc.123.xyz"}}',
    }
    assert set(stored_tokens(stored.items())) == {"a81bc81bdead4e5d", "abc.123.xyz"}


def test_a_secret_of_a_test_that_does_not_run_and_of_the_dotenv_is_masked(play, monkeypatch):
    monkeypatch.setenv("OTHER", "of-a-flow")
    play.page("<p>of-a-flow and from-a-file</p>")
    play.steps(["expect: x, text: Welcome"])
    (play.project.root / "tests/intent/_unused.yaml").write_text("broken: [${secrets.OTHER}")
    (play.project.root / ".env").write_text("API_KEY=from-a-file")
    assert play.run(timeout=0.2).failure.actual == f"{MASK} and {MASK}"


def test_a_sessions_tokens_are_masked_also_once_it_has_ended(play):
    tokens = ["an5wer-token", "c00kie-5f1e9d7b3a", "he4der-token", "st0red-token"]
    play.site.pages["/in"] = lambda visit: Reply(
        {"token": tokens[0]}, headers={"Set-Cookie": f"sid={tokens[1]}; HttpOnly"}
    )
    play.site.pages["/out"] = lambda visit: Reply({}, headers={"Set-Cookie": "sid=; Max-Age=0"})
    play.page(f"""<button onclick="console.log('{" ".join(tokens)}');
        sessionStorage.jwt = '{tokens[3]}';
        fetch('/in', {{method: 'POST'}}).then(answer => answer.json())
        .then(() => fetch('/out', {{headers: {{Authorization: 'Bearer {tokens[2]}'}}}}))
        .then(() => say('Done'))">Go</button>""")
    play.steps(["click: Go", "expect: x, text: Done"])
    attempt = play.run(trace=True).attempts[0]
    assert attempt.console[0].text == " ".join([MASK] * 4)
    with zipfile.ZipFile(play.project.out / attempt.trace) as trace:
        contents = b"".join(map(trace.read, trace.namelist()))
    assert not any(token.encode() in contents for token in tokens)
