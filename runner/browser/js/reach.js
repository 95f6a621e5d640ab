// The short way to an element that is plainly ready: in view, at rest, enabled and not covered.
// It spares a document Playwright's helper script, which costs more than all of a step's questions.
// Wherever there is any doubt, these answer with nothing, and Playwright does the action.

const PRESSES = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];
const PLAIN_TEXT = ["text", "email", "password", "search", "tel", "url", "textarea"];

const isLive = (el) => el?.isConnected && !isDisabled(el) && !closest(el, (node) => node.inert);

async function boxAtNextFrame(el) {
  await new Promise(requestAnimationFrame);
  return el.getClientRects()[0];
}

function elementAt(x, y, root = document) {
  const hit = shielded(root.elementFromPoint(x, y));
  return hit?.shadowRoot && hit.shadowRoot !== root ? (elementAt(x, y, hit.shadowRoot) ?? hit) : hit;
}

let shot = null;

// The point to click. Until `landed` is asked, a press that meets another element is swallowed.
async function aim({ ref }) {
  const el = resolve(ref);
  if (!el || visualViewport.scale !== 1) return {};
  el.scrollIntoViewIfNeeded?.();
  const [before, box] = [await boxAtNextFrame(el), await boxAtNextFrame(el)];
  if (!box || JSON.stringify(before) !== JSON.stringify(box) || !isLive(el)) return {};
  // An animation that is about to start has not moved anything yet.
  if (closest(el, (node) => node.getAnimations().some((animation) => animation.pending))) return {};
  const point = [box.left + box.width / 2, box.top + box.height / 2];
  if (!holds(el, elementAt(...point))) return {};

  shot?.end.abort();
  const own = (shot = { end: new AbortController() });
  const listen = (type, listener) => addEventListener(type, listener, { capture: true, signal: own.end.signal });
  for (const type of PRESSES) {
    listen(type, (event) => {
      if (!event.isTrusted) return;
      own.missed ??= !holds(el, elementAt(event.clientX, event.clientY));
      if (!own.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
  }
  listen("beforeunload", () => (own.leaving = true));
  return { point };
}

function landed() {
  const { missed, leaving, end } = shot ?? {};
  end?.abort();
  return { missed, leaving };
}

// What the page said before a control was given a value, to tell later whether it has reacted.
let textBefore = "";

function textAround(el) {
  const root = el.getRootNode();
  return (document.body?.innerText ?? "") + (root === document ? "" : root.textContent);
}

function watch({ ref }) {
  const el = resolve(ref);
  textBefore = el ? textAround(el) : "";
  return {};
}

// What a control holds now.
function held({ ref }) {
  const el = resolve(ref);
  if (!el) return { gone: true };
  const options = el.localName === "select" ? [...el.selectedOptions] : [];
  const value = el.matches("input, textarea, select") ? el.value : (el.innerText ?? "");
  const inputs = el.localName === "input" ? [...el.getRootNode().querySelectorAll("input:not([type=hidden])")] : [];
  return {
    value: options.some((option) => option.disabled) ? "" : value,
    options: options.map((option) => option.label),
    following: inputs.slice(inputs.indexOf(el) + 1).slice(0, 32).map((input) => input.value).join(""),
    checked: isChecked(el),
    selected: isOn(el.ariaSelected),
    invalid: isOn(el.ariaInvalid),
    page_changed: textAround(el) !== textBefore,
  };
}

// Leaves a plain text field so that typing replaces what it holds.
function enter({ ref }) {
  const el = resolve(ref);
  watch({ ref });
  if (window !== top) return {};
  if (!isLive(el) || !el.matches("input, textarea") || !PLAIN_TEXT.includes(el.type) || el.readOnly) return {};
  el.select();
  el.focus();
  return { entered: el.getRootNode().activeElement === el };
}

// A native drop-down's list is not part of the page, so no pointer can reach it.
function choose({ ref, name }) {
  const el = resolve(ref);
  if (!el) return {};
  const all = [...el.options];
  const exact = all.filter((option) => option.label.trim() === name);
  const same = exact.length ? exact : all.filter((option) => fold(option.label) === fold(name));
  const option = !isDisabled(el) && same.find((option) => !option.matches(":disabled"));
  if (option) {
    watch({ ref });
    el.selectedIndex = option.index;
    el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    el.dispatchEvent(new Event("change", { bubbles: true }));
  }
  return { chosen: option ? option.label : null, labels: all.map((option) => option.label) };
}
