"""Several users, second factors, the clock, scripts, browser settings and fresh data."""

import asyncio
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.errors import UserError
from runner.evidence.redact import Redactor
from runner.steps import codes
from runner.suite.lint import lint
from runner.suite.project import load_project
from runner.suite.variables import UnsetVariable, Variables

WHO = """<label>Name <input></label>
<button onclick="sessionStorage.who = document.querySelector('input').value; show()">Enter</button>
<button onclick="sessionStorage.clear(); location.reload()">Leave</button>
<script>const show = () => say(`I am ${sessionStorage.who ?? "nobody"}`); show()</script>"""


def with_logins(play, *names):
    play.page(WHO)
    play.settings["logins"] = {name: f"_{name}.yaml" for name in names}
    for name in names:
        play.steps([f"fill: Name, with: {name}", "click: Enter"], f"_{name}")


def is_(name):
    return f"expect: who it is, text: I am {name}"


def test_each_user_has_a_browser_and_a_login_in_session_storage_is_reused(play):
    with_logins(play, "ada", "bob")
    steps = ["user: bob", "open: /", is_("bob"), "user: eve", "open: /", is_("nobody")]
    steps += ["user: ada", is_("ada"), "click: Leave", is_("nobody")]
    for name in "ab":
        play.steps(steps, name, head="login: ada")
    first, second = play.run_all(workers=1)
    assert (first.failure, second.failure) == (None, None)
    performed, reused = first.attempts[0].steps, second.attempts[0].steps
    assert [(s.title, s.user) for s in performed] == [(s.title, s.user) for s in reused]
    assert [step.number for step in reused if step.status == "skipped"] == [1, 2, 3, 6, 7, 8]


def test_a_failure_keeps_each_users_picture_and_trace(play):
    with_logins(play, "ada")
    steps = ["user: eve", "open: /", f"{is_('ada')}, timeout: 0.2", "click: Leave"]
    play.steps(steps, head="login: ada")
    attempt = play.run(trace=True).attempts[0]
    [other] = attempt.users
    assert (attempt.steps[-1].user, other.name) == ("eve", "ada")
    files = {attempt.screenshot, attempt.trace, other.screenshot, other.trace}
    assert len([file for file in files if (play.project.out / file).exists()]) == 4
    assert [step.title for step in attempt.not_reached] == ["click: Leave"]


def test_a_login_cannot_switch_users(play):
    with_logins(play, "ada")
    play.steps(["user: ada"], "_ada")
    play.steps([], head="login: ada")
    with pytest.raises(UserError, match=r"_ada\.yaml:3: a login signs in one user"):
        play.run()


RFC_SECRET = "gezd gnbv gy3t qojq gezd gnbv gy3t qojq"


def test_a_code_waits_out_its_last_moment_and_is_masked(monkeypatch):
    now = [28.0]

    async def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(codes, "time", SimpleNamespace(time=lambda: now[0]))
    monkeypatch.setattr(codes, "asyncio", SimpleNamespace(sleep=sleep))
    variables, redact = Variables({"KEY": RFC_SECRET}), Redactor()
    in_flow = variables.inside_flow({"code": "${totp.KEY}"})
    asyncio.run(codes.renew_codes([in_flow.code_name("code")], variables, redact))
    assert in_flow.expand("${code}") == "287082"  # RFC 6238 gives it for the second period
    assert redact("typed 287082") == "typed [secret]"
    asyncio.run(codes.renew_codes([], variables, redact))
    with pytest.raises(UnsetVariable, match="lasts only a moment"):
        variables.expand("${totp.KEY}")


def test_a_wrong_secret_fails_at_its_line(play, monkeypatch):
    monkeypatch.setenv("KEY", "not-base-32!")
    failure = play.fails(WHO, "fill: Name, with: '${totp.KEY}'")
    assert (failure.line, failure.message.partition(".")[0]) == (3, "KEY is not a base32 secret")


TIME = """<button onclick="say(new Date().toISOString())">Now</button><p id=state>Active</p>
<script>setTimeout(() => { state.textContent = "Expired"; }, 20 * 60_000)</script>"""


def test_the_clock_is_set_in_the_browsers_zone_and_a_jump_fires_timers(play):
    play.page(TIME)
    steps = ["clock: 2027-03-01 09:00", "click: Now", "remember: a, as: a, text: 2027-03-01T00:0*"]
    steps += ["clock: +10m", "expect: not yet, text: Active"]
    steps += ["clock: +40d 1h", "expect: it has fired, text: Expired"]
    steps += ["user: eve", "open: /", "click: Now", "remember: b, as: b, text: 2027-04-10T01:1*"]
    play.steps(steps, head="browser: {timezone: Asia/Tokyo}")
    assert play.run().failure is None


@pytest.mark.parametrize("value", ["2027-02-30", "tomorrow", "+30", "30m", "+1w", "-5m"])
def test_a_wrong_time_is_refused_at_its_line(play, value):
    play.steps([f"clock: '{value}'"])
    with pytest.raises(UserError, match=r"story\.yaml:3: `clock` must be a time"):
        play.run()


def test_a_script_is_checked_and_its_values_stay_text(play):
    play.page("")
    echo = """script: a, js: "Promise.resolve({said: '${odd}', n: ${n} + 1})\""""
    head = """vars: {odd: "'); say(`x`) \\\\ \\n😀", n: 1.5}"""
    play.steps([f"{echo}, json: {{said: '${{odd}}', n: 2.5}}"], "a", head)
    play.steps(["script: a, js: '({down: scrollY > 0})', json: {down: true}"], "b")
    play.steps(["script: a, js: missing()"], "c")
    play.steps(["script: a, js: 'new Promise(() => {})', timeout: 0.2"], "d")
    assert [test.failure and test.failure.message for test in play.run_all()] == [
        None,
        "The script's value differs: down is false, not true",
        "The script failed: ReferenceError: missing is not defined",
        "The script took more than 0.2 s",
    ]


def test_browser_settings_reach_the_page_on_each_device(play):
    other = play.site.url.replace("127.0.0.1", "localhost")
    play.page(f"""<meta name=viewport content="width=device-width"><script>
    const reach = (url) => fetch(url, {{mode: "no-cors"}}).then(() => "yes", () => "no");
    const facts = async () => [
      (await new Promise((got) => navigator.geolocation.getCurrentPosition(got))).coords.latitude,
      (await navigator.permissions.query({{name: "camera"}})).state,
      await reach("{other}"), await reach("/"), innerWidth, Math.random(), Math.random(),
    ].join(" ")</script>""")
    play.settings["browser"] = {
        "blocked_hosts": ["local*"],
        "random_seed": 7,
        "viewport": "900x700",
    }
    head = "browser: {geolocation: {latitude: 35, longitude: 139}, permissions: [camera]}"
    head += "\ndevices: [Pixel 7, Desktop Chrome]"
    play.steps(["script: a, js: facts(), text: shown by the failure"], head=head)
    phone, desktop = play.run_all()
    assert (phone.name, desktop.name) == ("story [Pixel 7]", "story [Desktop Chrome]")
    *seen, one, two = phone.failure.actual.split()
    assert seen == ["35", "granted", "no", "yes", "412"]
    assert desktop.failure.actual.split()[-3:] == ["1280", one, two]
    assert one != two


def test_a_page_may_copy_and_must_still_ask_for_the_rest(play):
    play.passes(
        "<button onclick=\"navigator.clipboard.writeText('a').then(() => say('Copied'))\">Copy",
        "click: Copy",
        "expect: it may, text: Copied",
        """script: a, text: prompt,
        js: "navigator.permissions.query({name: 'geolocation'}).then((p) => p.state)\"""",
    )


@pytest.mark.parametrize("independent", [False, True])
def test_a_fresh_test_starts_on_data_that_was_just_reset(play, independent):
    start = f'cd "$INTENTLY_DATA" && exec {sys.executable} -m http.server $PORT'
    play.settings["app"] = {"start": start, "independent": independent}
    step = """run: '! env | grep -E "^INTENTLY_(SMTP|STUB)" && mkdir "$INTENTLY_DATA/x"'"""
    for name, head in {"a": "", "b": "fresh: true", "c": "fresh: true"}.items():
        play.steps([step], name, head)
    assert [test.failure for test in play.run_all(workers=2)] == [None] * 3


def test_lint_warns_of_a_misspelt_login_and_of_data_that_nothing_resets(play):
    with_logins(play, "admin")
    play.project.settings(app={"start": "serve"}, logins=play.settings["logins"])
    play.steps(["user: Admin", "user: guest", is_("nobody")], head="fresh: true")
    fresh, misspelt = lint(load_project(play.project.root)).warnings
    assert fresh.startswith("tests/intent/story.yaml:1: warning: `fresh` only restarts")
    assert misspelt.endswith("so it is a new visitor. Did you mean `admin`?")


def test_an_app_that_already_runs_cannot_be_fresh(play):
    play.steps([], head="fresh: true")
    assert "cannot be reset" in play.run().failure.message


def test_the_example_shops_journeys_pass(project):
    shop = Path(__file__).parents[2] / "examples/shop"
    shutil.copytree(shop, project.root, dirs_exist_ok=True, ignore=lambda *_: [".intently"])
    env = {"SAM_2FA": "ON2GKZLQEB2GKYJAONUG64BB"}
    done = project.intently("run", "--config", "journeys.yaml", env=env)
    assert done.statuses == dict.fromkeys(["carrier-down", "invitation", "second-factor"], "passed")
    assert done.result.written_locks == []
