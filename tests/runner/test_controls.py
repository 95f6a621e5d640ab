"""`select`, `fill` and `check` on controls that are built as component libraries build them."""

import pytest

from runner.steps.controls.keyboard import Part, split_value
from runner.steps.controls.scales import numbers_in

# A drop-down with an invisible input, a clear button in its middle, and options without a role.
# `keep(chosen, clicked)` gives what it holds after a click.
DROP_DOWN = """<style>
.box { position: relative; width: 300px; height: 30px; border: 1px solid }
.box input { width: 2px; opacity: 0 } .box b { position: absolute; left: 130px; width: 40px }
.list { position: absolute; width: 300px; background: white } .list div { cursor: pointer }
</style><script>
function dropDown(name, {options, search, keep = (chosen, one) => [one], stays}) {
  document.write(`<p><label for=${name}>${name}</label></p><div class=box><span></span>
    <input id=${name} role=combobox aria-expanded=false
    ${search ? "" : "readonly"}><b>×</b></div>`);
  const input = document.getElementById(name), box = input.parentNode;
  const list = Object.assign(document.createElement("div"), {className: "list"});
  let chosen = [], timer;
  const show = (names) => {
    list.innerHTML = names.map((one) => `<div>${one}</div>`).join("");
    box.after(list);
    input.ariaExpanded = true;
  };
  const close = () => { list.remove(); input.ariaExpanded = false; input.value = ""; };
  box.onclick = (event) => {
    if (event.target.matches("b")) return say("Cleared");
    input.focus();
    show(options ?? []);
  };
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => show(search(input.value)), 100);
  };
  box.onkeyup = (event) => event.key === "Escape" && close();
  list.onclick = (event) => {
    chosen = keep(chosen, event.target.closest("div").textContent);
    box.firstChild.textContent = chosen.join(", ");
    if (!stays) close();
  };
}</script>"""


def drop_down(name, settings):
    return f"<script>dropDown('{name}', {{{settings}}})</script>"


def test_drop_downs_that_are_plain_searched_or_multiple(play):
    found = "['<b>Guinea</b>-Bissau', '<b>Guinea</b>']"
    html = DROP_DOWN + "".join(
        [
            "<ul role=listbox aria-label=Other><li role=option>High</li></ul>",
            drop_down("Meals", "options: ['Lunch', 'Tea'], stays: 1, keep: (a, b) => [...a, b]"),
            drop_down("Priority", "options: ['Low', 'High']"),
            drop_down("Country", f"search: (typed) => typed == 'Guinea' ? {found} : []"),
            "<label>Days <select multiple><option>Mon<option>Tue<option>Wed</select></label>",
        ]
    )
    play.passes(
        html,
        *("select: Meals, option: Lunch", "select: Meals, option: Tea"),
        *("fill: Priority, with: High", "select: Country, option: Guinea"),
        *("select: Days, option: Mon", "select: Days, option: Wed"),
        "expect: a, field: Meals, value: 'Lunch, Tea'",
        "expect: b, field: Priority, value: High, no_text: Cleared",
        "expect: c, field: Country, value: Guinea",
        "expect: d, field: Days, value: 'Mon, Wed'",
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("options: ['Kyoto', 'Nara'], keep: () => (say('Saved'), ['Nara'])", 'It holds "Nara"'),
        ("options: ['Kyoto'], keep: () => [], stays: 1", "It is empty"),
        ("options: ['Kyoto West']", 'no option "Kyoto". It has: Kyoto West'),
    ],
)
def test_a_choice_that_is_not_kept_or_not_offered_fails(play, settings, message):
    html = DROP_DOWN + drop_down("Region", settings)
    assert message in play.fails(html, "select: Region, option: Kyoto").message


def test_a_path_does_not_reach_into_the_next_group(play):
    groups = "".join(
        f"<li><b>{group}</b><li role=option onclick='say(`Went`)'>{city}"
        for group, city in (("Asia", "Kyoto"), ("Europe", "Rome"))
    )
    html = f"""<button aria-haspopup=listbox onclick="cities.hidden = false">City</button>
    <ul id=cities role=listbox hidden>{groups}</ul>"""
    play.passes(html, "select: City, option: Europe / Rome", "expect: a, text: Went")
    assert play.fails(html, "select: City, option: Asia / Rome").kind == "missing"


VIRTUAL = """<script>function virtual(view, row) {
  view.style = "height: 200px; overflow: auto; position: relative";
  view.onscroll = () => {
    const first = Math.floor(view.scrollTop / 20);
    const rows = Array.from({length: 11}, (_, i) => first + i).filter((n) => n < 60);
    view.firstChild.innerHTML = rows.map((n) =>
      `<div style="position: absolute; top: ${n * 20}px">${row(n)}</div>`).join("");
  };
  view.innerHTML = "<div style='height: 1200px'></div>";
  view.onscroll();
}</script>"""


def test_options_in_groups_cascades_and_virtual_lists(play):
    radios = "".join(
        f"""<div role=radiogroup aria-label={name}><label><input type=radio name={name}>No</label>
        <label><input type=radio name={name} onchange="say('{name} yes')">Yes</label></div>"""
        for name in ("Smoker", "Driver")
    )
    html = f"""{VIRTUAL}{radios}
    <button aria-haspopup=menu onclick="top1.hidden = false">Office</button>
    <ul id=top1 role=menu hidden><li role=menuitem onclick="top2.hidden = false">Mexico</li></ul>
    <ul id=top2 role=menu hidden><li role=menuitem onclick="say('The city')">Mexico</li></ul>
    <button aria-haspopup=listbox onclick="virtual(desks, (n) => 'Desk ' + n)">Desk</button>
    <div id=desks onclick="say('At ' + event.target.textContent)"></div>"""
    play.passes(
        html,
        *("select: Driver, option: 'Yes'", "expect: a, text: Driver yes"),
        *("select: Office, option: Mexico / Mexico", "expect: b, text: The city"),
        *("select: Desk, option: Desk 45", "expect: c, text: At Desk 45"),
    )


def test_scrolling_finds_undrawn_rows_and_loads_more(play):
    html = f"""{VIRTUAL}<div id=rows></div><div id=feed style="height: 100px; overflow: auto"></div>
    <script>virtual(rows, (n) => `Row ${{n}}.
      <button onclick="say('Hit ${{n}}')">Open ${{n}}</button>`);
    const more = () => feed.insertAdjacentHTML("beforeend",
      `<p style="height: 150px">Post ${{feed.children.length}}</p>`);
    feed.onscroll = () => feed.scrollTop + 110 > feed.scrollHeight && more(); more();</script>"""
    play.passes(
        html,
        *("scroll_to: Post 2", "expect: a, text: Row 1."),
        *("click: Open 30", "expect: b, text: Hit 30"),
    )


SLIDER = """<p>Volume</p><div style="width: 300px; height: 20px; background: grey">
<div id=knob role=slider tabindex=0 aria-valuenow=20 aria-valuemin=0 aria-valuemax=100
  style="width: 20px; height: 20px; background: red"></div></div><script>
knob.onkeydown = ({key}) => knob.ariaValueNow -= {ArrowLeft: 5, ArrowRight: -5}[key] ?? 0;
let from; knob.onmousedown = (event) => from = event.clientX;
onmouseup = ({clientX}) => {  // it lags a step behind the pointer
  if (from) knob.ariaValueNow = 15 + 5 * Math.round((clientX - from) / 15);
  from = 0;
};
</script>"""


def test_sliders_and_ratings(play):
    stars = "<span style='cursor: pointer'>★</span>" * 5
    html = f"""{SLIDER}<label>Bass <input type=range oninput="say('Bass ' + value)"></label>
    <p>Comfort</p>
    <div onclick="say('Stars ' + (1 + [...children].indexOf(event.target)))">{stars}</div>"""
    play.passes(
        html,
        *("fill: Volume, with: 70%", "expect: a, field: Volume, value: 70"),
        *("fill: Bass, with: 15", "expect: b, text: Bass 15"),
        *("fill: Comfort, with: 4", "expect: c, text: Stars 4"),
    )


@pytest.mark.parametrize(("value", "message"), [(120, "from 0 to 100"), (72, "did not take")])
def test_a_value_that_a_slider_does_not_have_fails(play, value, message):
    assert message in play.fails(SLIDER, f"fill: Volume, with: {value}").message


def test_a_caption_whose_control_is_gone_does_not_stand_for_the_next(play):
    assert play.fails("<p>Treble</p>" + SLIDER, "fill: Treble, with: 70").kind == "missing"


CALENDAR = """<label>Due <input id=due readonly></label>
<div id=picker hidden style="position: absolute; background: white; width: 200px"></div><script>
const shown = new Date(2027, 0);
function draw(step) {
  shown.setMonth(shown.getMonth() + step);
  const days = [30, 31, ...Array.from({length: 31}, (_, i) => i + 1), 1, 2];
  picker.innerHTML = `<button onclick="draw(-1)">‹</button>
    ${shown.toLocaleString("en", {month: "long", year: "numeric"})}
    <button onclick="draw(1)">›</button><p>` + days.map((day, i) =>
    `<button onclick="due.value = '${i - 1}.${shown.getMonth() + 1}.'; picker.hidden = true"
    >${day}</button>`).join("");
  picker.hidden = false;
}
due.onclick = () => draw(0);</script>"""


def test_dates_and_codes_in_several_parts(play):
    segments = "/".join(
        f"""<span role=spinbutton tabindex=0 aria-valuemax={most} onfocus="textContent = ''"
        onkeydown="textContent += event.key">--</span>"""
        for most in (31, 12, 9999)
    )
    boxes = "<input maxlength=1 size=1>" * 4
    html = f"""<div role=group aria-label=Start>{segments}</div>
    <label>End <input type=date></label>
    <fieldset><legend>Pin</legend>{boxes}</fieldset>
    <div oninput="setTimeout(() => document.activeElement.nextSibling?.focus());
      say('Code ' + [...children].map((box) => box.value).join(''))"
      ><input maxlength=1 aria-label="Digit 1">{boxes}</div>{CALENDAR}"""
    play.passes(
        html,
        *("fill: Start, with: 2027-05-04", "expect: a, field: Start, value: 04/05/2027"),
        *("fill: End, with: 4 May 2027", "expect: b, field: End, value: 2027-05-04"),
        *("fill: Pin, with: 48-21", "expect: c, field: Pin, value: 4821"),
        *("fill: Digit 1, with: 73021", "expect: d, text: Code 73021"),
        *("fill: Due, with: 2027-03-30", "expect: e, field: Due, value: 30.3."),
    )


def test_keys_are_sent_where_the_page_listens_and_one_input_elsewhere(play):
    html = """<label>Scanner <input id=scanner></label>
    <label>City <input id=city></label> <label>Price <input id=price></label><script>
    let keys = "", inputs = 0;
    scanner.addEventListener("keydown", (event) => say("Keys " + (keys += event.key)));
    city.oninput = () => inputs++;
    document.onkeyup = ({target}) => target == city && say(`${inputs} input for ${city.value}`);
    document.onkeypress = (event) => {
      if (event.target != price) return;
      event.preventDefault();
      price.setRangeText(event.key, price.selectionStart, price.selectionEnd, "end");
      say("Price " + price.value);
    };</script>"""
    play.passes(
        html,
        *("fill: Scanner, with: A-17", "expect: a, text: Keys A-17"),
        *("fill: City, with: Lis", "expect: b, text: 1 input for Lis"),
        *("fill: Price, with: 250", "expect: c, text: Price 250"),
    )


def test_a_dialog_that_focuses_its_first_field_late_does_not_get_the_text(play):
    html = """<label>Name <input id=first></label>
    <label>Payload <input onkeyup="value.length == 2 && first.focus()"></label>"""
    play.passes(
        html,
        *("fill: Payload, with: order 42", "expect: a, field: Payload, value: order 42"),
        'expect: b, field: Name, value: ""',
    )


def test_a_secret_is_not_sent_to_the_page_a_key_at_a_time(play):
    html = """<label>Password
    <input type=password onkeyup="send('POST', '/api/rate', value)"></label>"""
    play.passes(html, "fill: Password, with: plum", "expect: a, no_text: Weak")
    assert [visit.body for visit in play.site.visits if visit.method == "POST"] == ['"plum"']


def test_a_field_that_refuses_every_key_fails(play):
    html = "<label>Name <input onkeydown='return false'></label>"
    assert play.fails(html, "fill: Name, with: Ann").kind == "blocked"


def test_clicks_avoid_links_in_labels_and_holes_in_shapes(play):
    html = """<label><input type=checkbox hidden>Accept
    <a href=/terms>all of the long terms</a>.</label>
    <label><input type=checkbox id=every>All</label><script>every.indeterminate = true</script>
    <div><input type=checkbox style="opacity: 0; position: absolute" onclick="say('Done')">
      <label style="margin-left: 30px">Buy cheese</label></div>
    <svg width=100 height=100><circle role=button aria-label=Ring cx=50 cy=50 r=40 fill=none
      stroke=red stroke-width=8 onclick="say('Rung')" oncontextmenu="say('Menu')"/></svg>"""
    play.passes(
        html,
        *("check: Accept all of the long terms.", "uncheck: All"),
        *("check: Buy cheese", "expect: done, text: Done"),
        *("click: Ring", "expect: a, text: Rung", "right_click: Ring", "expect: b, text: Menu"),
        "script: it is, js: '({on: every.checked || every.indeterminate})', json: {'on': false}",
    )


def test_a_drag_leaves_the_page_time_to_follow(play):
    html = """<p onpointerdown="setTimeout(() => armed = true, 100)">Card</p>
    <h2 onpointermove="over = armed" onpointerup="say(over ? 'Dropped' : 'Lost')">Done</h2>
    <script>let armed = false, over = false</script>"""
    play.passes(html, "drag: Card, to: Done", "expect: a, text: Dropped")


@pytest.mark.parametrize(
    ("value", "numbers"),
    [("70%", [70]), ("$1,200", [1200]), ("-5", [-5]), ("20-80", [20, 80]), ("20 - 80", [20, 80])],
)
def test_the_numbers_of_a_slider(value, numbers):
    assert numbers_in(value) == numbers


@pytest.mark.parametrize(
    ("value", "lengths", "pieces"),
    [
        ("123-456", [1] * 6, list("123456")),
        ("4821", [0] * 4, list("4821")),
        ("5551234567", [3, 3, 4], ["555", "123", "4567"]),
        ("4/5/2027", [2, 2, 4], ["4", "5", "2027"]),
        ("12345", [1] * 4, list("12345")),
    ],
)
def test_how_a_value_is_shared_among_boxes(value, lengths, pieces):
    boxes = [
        Part(ref="", is_segment=False, length=length, most=None, value="", number=None)
        for length in lengths
    ]
    assert split_value(value, boxes) == pieces


def test_a_hidden_select_and_what_is_drawn_for_it_are_one_control(play):
    html = """<select id=own aria-hidden=true style="width: 1px; height: 1px; border: 0">
    </select><label id=name for=own>Size</label>
    <button id=box role=combobox aria-labelledby=name onclick="sizes.hidden = false">Any</button>
    <ul id=sizes role=listbox hidden onclick="box.textContent = 'Big'; hidden = true">
    <li role=option>Big</ul>
    <label for=tags>Tags</label><div role=combobox style="position: relative"><div>
    <select id=tags multiple style="position: absolute; opacity: 0; pointer-events: none">
    <option selected>Red</select><input aria-label=Tags></div></div>"""
    play.passes(
        html,
        *("select: Size, option: Big", "expect: a, field: Size, value: Big"),
        "expect: b, field: Tags, value: Red",
    )


def test_a_tree_without_roles_is_opened_by_its_arrows_and_shows_its_choice(play):
    arrow = "<i style='cursor: pointer; padding: 4px' onclick='kyoto.hidden = false'></i>"
    html = f"""<label>Office</label>
    <div style="border: 1px solid; width: 200px; height: 24px" onclick="tree.hidden = false">
    <span id=held></span><input style="width: 0; opacity: 0"></div>
    <div id=tree hidden style="position: absolute"><div>{arrow} <b>Asia</b></div>
    <div id=kyoto hidden onclick="held.textContent = 'Kyoto'; tree.hidden = true">Kyoto</div>
    </div>"""
    play.passes(
        html, "select: Office, option: Asia / Kyoto", "expect: a, field: Office, value: Kyoto"
    )


def test_a_submenu_that_opens_on_hover_is_not_closed_by_a_click(play):
    html = """<button aria-haspopup=tree onclick="tree.hidden = false">City</button>
    <div id=tree role=tree hidden><div id=asia role=treeitem aria-expanded=false
    onmouseenter="flip()" onclick="flip()">Asia</div>
    <div id=kyoto role=treeitem hidden style="margin-left: 30px" onclick="say('Went')">Kyoto</div>
    </div><script>
    const flip = () => asia.ariaExpanded = !(kyoto.hidden = !kyoto.hidden)</script>"""
    play.passes(html, "select: City, option: Asia / Kyoto", "expect: a, text: Went")


@pytest.mark.parametrize(
    "star",
    [
        "<span role=radio style='font-family: Material Icons' onclick='rate(this)'>grade</span>",
        """<span style="display: inline-block; width: 20px; height: 20px" onclick="rate(this)">
        <span style="position: absolute; width: 1px; height: 1px; clip: rect(0 0 0 0)">
        <input type=radio name=stars></span></span>""",
    ],
)
def test_stars_that_are_drawn_by_a_font_or_around_a_hidden_input(play, star):
    html = f"""<p>Comfort</p><div role=radiogroup>{star * 5}</div><script>function rate(star) {{
    star.ariaChecked = (star.querySelector("input") ?? {{}}).checked = true;
    say("Stars " + (1 + [...star.parentNode.children].indexOf(star))) }}</script>"""
    play.passes(html, "fill: Comfort, with: 4", "expect: a, text: Stars 4")


def test_the_state_of_a_loose_caption_is_that_of_its_field(play):
    html = "<div><label>Country</label> <input disabled></div>"
    play.passes(html, "expect: a, element: Country, state: disabled")
    assert play.fails(html, "expect: a, element: Country, state: enabled").key == "state"
