"""What an absence, a condition and an action wait for, and what holds none of them up."""

import pytest

from runner.browser.inspector import PageInspector
from tests.support.site import Reply, Site, Socket, Stream

NEVER = 600
NO_ERROR = "expect: fine, no_text: Error"
NO_STORE = {"Cache-Control": "no-store"}
LIVE = "const live = new WebSocket(`ws://${location.host}/live`);"


def page(on_click="", on_load=""):
    script = f"{on_load}; go.onclick = async () => {{{on_click}}}"
    return f"<button id=go>Go</button><script>{script}</script>"


def run(play, html, *steps, timeout=1):
    play.page(html)
    play.steps(steps)
    return play.run(timeout=timeout)


@pytest.mark.parametrize(
    "script",
    [
        "for (let i = 0; i < 7; i++) await send('POST', '/api/slow'); say('Error')",
        "say(await (await send('POST', '/stream')).text())",
        "say(await (await send('POST', '/unstored')).text())",
        "new EventSource('/events').onmessage = (event) => say(event.data)",
        "live.send('pay')",
    ],
)
def test_an_absence_waits_for_chains_streams_and_sockets(play, script):
    play.site.pages |= {
        "/api/slow": Reply({}, delay=0.15),
        "/stream": Stream([" ", 1.3, "Error"]),
        "/unstored": Stream([" ", 1.3, "Error"], NO_STORE),
        "/events": Stream(
            [": \n\n", 1.3, "data: Error\n\n"], {"Content-Type": "text/event-stream"}
        ),
        "/live": Socket(lambda text: [0.6, "Error"], ["Hello"]),
    }
    html = page(script, LIVE + "live.onmessage = (event) => say(event.data)")
    assert run(play, html, "click: Go", NO_ERROR, timeout=1.5).failure.key == "no_text"


def test_an_absence_waits_for_the_chain_that_a_page_loads_with(play):
    play.site.pages["/api/slow"] = Reply({}, delay=0.15)
    chain = "(async () => { for (let i = 0; i < 7; i++) await fetch('/api/slow'); say('Error') })()"
    assert run(play, page(on_load=chain), NO_ERROR, timeout=1.5).failure.key == "no_text"


def test_a_long_poll_does_not_hide_its_namesake_on_another_port(play):
    play.site.pages["/api/data"] = Reply({}, delay=NEVER)
    with Site() as api:
        api.pages["/api/data"] = Reply({}, 200, {"Access-Control-Allow-Origin": "*"}, delay=0.7)
        html = page(f"await fetch('{api.url}/api/data'); say('Error')", "fetch('/api/data')")
        test = run(play, html, NO_ERROR, "click: Go", NO_ERROR, timeout=0.7)
    assert (test.failure.step, test.failure.key) == (4, "no_text")


@pytest.mark.parametrize(
    ("script", "step"),
    [
        ("fetch('/api/never')", NO_ERROR),
        ("fetch('/api/never')", "expect: gone, element: Oops, state: hidden"),
        ("fetch('/api/never')", "if: it failed, text: Error, steps: [{click: Go}]"),
        ("send('POST', '/api/never')", "call: GET /api/log, no_text: Error"),
        ("(await send('POST', '/stalls')).text()", "expect: none, element: Oops, count: 0"),
        ("for (;;) await send('POST', '/api/slow')", NO_ERROR),
        ("live.send('pay')", NO_ERROR),
        ("new EventSource('/api/never')", NO_ERROR),
    ],
)
def test_an_action_that_gets_no_answer_is_inconclusive(play, script, step):
    play.site.pages |= {
        "/api/never": Reply({}, delay=NEVER),
        "/api/slow": Reply({}, delay=0.1),
        "/stalls": Stream([" ", NEVER], NO_STORE),
        "/live": Socket(lambda text: [], ["Hello"]),
    }
    failure = play.fails(page(script, LIVE), "click: Go", step)
    assert failure.kind == "inconclusive" and failure.message.startswith("Could not tell")


@pytest.mark.parametrize(("mode", "status"), [("cors", "failed"), ("no-cors", "passed")])
def test_a_third_party_owes_an_answer_that_the_page_could_read(play, monkeypatch, mode, status):
    monkeypatch.setattr("runner.browser.traffic.is_own", lambda url, app: "third" not in url)
    play.site.pages["/third"] = Reply({}, delay=NEVER)
    html = page(f"fetch('/third', {{mode: '{mode}'}})")
    assert run(play, html, "click: Go", NO_ERROR, timeout=0.4).status == status


def test_a_read_that_was_answered_before_is_no_long_poll(play):
    replies = iter([Reply({}), Reply({}, delay=NEVER)])
    play.site.pages["/api/orders"] = lambda visit: next(replies)
    failure = play.fails("<script>fetch('/api/orders')</script>", "go: reload", NO_ERROR)
    assert failure.kind == "inconclusive"


def test_a_poll_without_pauses_is_known_before_the_deadline(play):
    poll = "(function poll() { fetch('/api/state?' + Date.now()).then(poll) })()"
    assert not play.passes(page(on_load=poll), NO_ERROR).attempts[0].warnings


def test_a_write_that_was_never_answered_excuses_no_later_one(play):
    replies = iter([Reply({}, delay=NEVER)] * 2 + [Reply({}, delay=0.7)])
    play.site.pages["/api/save"] = lambda visit: next(replies)
    play.page("<script>send('POST', '/api/save').then(() => say('Error'))</script>")
    for name in "abc":
        play.steps([NO_ERROR], name)
    kinds = [test.failure.kind for test in play.run_all(timeout=0.6, workers=1)]
    assert kinds == ["inconclusive", "inconclusive", "expectation"]


def test_a_silent_frame_of_the_app_is_inconclusive(play):
    play.site.pages["/inner"] = Reply("Error", delay=NEVER)
    script = (
        "document.body.append(Object.assign(document.createElement('iframe'), {src: '/inner'}))"
    )
    assert play.fails(page(script), "click: Go", NO_ERROR).kind == "inconclusive"


@pytest.mark.parametrize(
    ("on_click", "on_load"),
    [
        ("", "(function poll() { send('POST', '/api/slow?' + Date.now()).then(poll) })()"),
        ("", "setInterval(() => fetch('/api/slow'), 40)"),
        ("", "fetch('/stalls').then((answer) => answer.text())"),
        ("", "new EventSource('/events')"),
        ("", LIVE + "setInterval(() => live.readyState && live.send('ping'), 200)"),
        ("await send('POST', '/unread')", ""),
        ("new Worker('/worker.js'); new SharedWorker('/worker.js')", ""),
        ("location = '/file'", ""),
        ("const tab = open('/asks'); setTimeout(() => tab.close(), 500)", ""),
        ("navigator.sendBeacon('/api/never')", ""),
        ("fetch('/api/never'); location = '/next'", ""),
    ],
)
def test_what_the_page_keeps_open_by_itself_stays_green(play, on_click, on_load):
    play.site.pages |= {
        "/api/never": Reply({}, delay=NEVER),
        "/api/slow": Reply({}, delay=0.1),
        "/stalls": Stream([" ", NEVER]),
        "/events": Stream([": \n\n", NEVER], {"Content-Type": "text/event-stream"}),
        "/live": Socket(lambda text: [], ["Hello"]),
        "/unread": Stream(["{}"], NO_STORE),
        "/next": "Next",
        "/asks": "<script>send = fetch('/api/never')</script>",
        "/worker.js": Reply("", headers={"Content-Type": "text/javascript"}),
        "/file": Reply("a,b", headers={"Content-Disposition": "attachment"}),
    }
    test = run(play, page(on_click, on_load), "click: Go", NO_ERROR, timeout=0.7)
    assert test.status == "passed", test.failure


def test_a_long_poll_that_an_action_wakes_is_still_the_pages(play):
    woken = []

    def events(visit):
        while not woken and not play.site.closing.wait(0.02):
            pass
        return Reply({}, delay=NEVER if visit.path.endswith("1") else 0)

    play.site.pages |= {"/api/events": events, "/api/send": lambda visit: woken.append(1) or "ok"}
    poll = "(function poll(n) { fetch('/api/events?n=' + n).then(() => poll(n + 1)) })(0)"
    test = run(play, page("send('POST', '/api/send')", poll), "click: Go", NO_ERROR, timeout=0.7)
    assert test.status == "passed", test.failure


def test_every_test_is_told_of_a_long_poll(play):
    play.site.pages["/api/events"] = Reply({}, delay=NEVER)
    play.page("<script>fetch('/api/events')</script>")
    for name in "abc":
        play.steps([NO_ERROR, "expect: still, no_text: Oops"], name)
    for test in play.run_all(timeout=0.4):
        [warning] = test.attempts[0].warnings
        assert test.status == "passed" and warning.startswith("step 2: GET /api/events did not")


def test_a_write_that_is_sent_again_after_its_answer_is_counted(play):
    script = "const pay = () => send('POST', '/api/pay'); await pay(); setTimeout(pay, 120)"
    test = run(play, page(script), "click: Go", "expect: x, requests: [{request: POST /api/pay}]")
    assert "was made 2 times, not once" in test.failure.message


def test_a_request_through_a_service_worker_counts_once(play):
    worker = "onactivate = () => clients.claim(); onfetch = (e) => e.respondWith(fetch(e.request))"
    play.site.pages["/sw.js"] = Reply(worker, headers={"Content-Type": "text/javascript"})
    install = """navigator.serviceWorker.register('/sw.js');
    navigator.serviceWorker.oncontrollerchange = () => say('Ready')"""
    play.passes(
        page("send('POST', '/api/pay', {n: 1})", install),
        "expect: installed, text: Ready",
        "click: Go",
        "expect: x, requests: [{request: POST /api/pay, body: {n: 1}, status: 200}]",
    )


@pytest.mark.parametrize(
    "script",
    [
        LIVE + "live.onmessage = bind",
        "addEventListener('load', () => import('/late.js').then(bind))",
        "setTimeout(bind, 800)",
        "setTimeout(() => import('/late.js').then(bind), 500)",
    ],
)
def test_a_click_waits_for_a_handler_that_comes_late(play, script):
    play.site.pages |= {
        "/live": Socket(lambda text: [], [0.8, "Hello"]),
        "/late.js": Reply("", headers={"Content-Type": "text/javascript"}, delay=0.8),
    }
    html = f"""<button id=go>Go</button>
    <script>const bind = () => go.onclick = () => say('Done'); {script}</script>"""
    play.passes(html, "click: Go", "expect: x, text: Done")


def test_a_tick_on_a_socket_is_not_taken_for_the_answer(play):
    ticks = ["tick 1", "tick 2", "Ready"]
    play.site.pages["/live"] = Socket(lambda text: ["tick 3", 0.6, "Error"], ticks)
    html = page("live.send('pay')", LIVE + "live.onmessage = (event) => say(event.data)")
    test = run(play, html, "expect: joined, text: Ready", "click: Go", NO_ERROR, timeout=1.5)
    assert test.failure.key == "no_text"


def test_a_frame_too_busy_to_answer_counts_only_if_it_is_the_apps(play, monkeypatch):
    silent = []
    read = PageInspector.read

    async def with_silent_frames(inspector, *args, **options):
        passage = await read(inspector, *args, **options)
        inspector.silent_frames = list(silent)
        return passage

    # Whether a real busy frame stalls only itself depends on how the browser shares out processes.
    monkeypatch.setattr(PageInspector, "read", with_silent_frames)
    silent[:] = ["https://ads.example/banner"]
    assert "ads.example" in play.passes("Hello", NO_ERROR).attempts[0].warnings[0]
    silent[:] = [f"{play.site.url}/inner"]
    assert (
        play.fails("Hello", NO_ERROR).message == "Could not tell: the frame /inner gave no answer"
    )


def test_the_next_step_waits_for_a_debounce(play):
    html = """<label>Name <input id=who></label> <label>Search <input id=query></label>
    <button onclick="say('Hi ' + kept)">Greet</button><script>
    let kept = '', timer;
    const later = (work) => { clearTimeout(timer); timer = setTimeout(work, 400); };
    who.oninput = () => later(() => kept = who.value);
    query.oninput = () => later(() => fetch('/api/find').then(() => say('Error')));
    </script>"""
    steps = "fill: Name, with: Ann", "click: Greet", "expect: a, text: Hi Ann"
    failure = run(play, html, *steps, "fill: Search, with: x", NO_ERROR, timeout=1.5).failure
    assert (failure.step, failure.key) == (6, "no_text")


def test_a_loop_does_not_go_round_for_what_is_fading_out(play):
    html = """<button style="transition: opacity .3s" onclick="style.opacity = 0"
    ontransitionend="this.remove(); say('Gone')">Close</button>"""
    loop = "while: It shows, element: Close, max: 1, steps: [click: Close]"
    play.passes(html, loop, "expect: a, text: Gone")
