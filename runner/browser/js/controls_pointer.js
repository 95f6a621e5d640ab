// Where to click an element, and whether the page is ready for it.
//
// An element that is in view, at rest, enabled and uncovered gets a direct click. That spares its
// document Playwright's helper script, which costs more than all of a step's questions. Wherever
// there is a doubt, `aim` gives no point, and Playwright does the click.

const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];
// A framework's root listens for every event, which says nothing about one field.
const MOST_OWN_LISTENERS = 40;

const takesInput = (el) => el?.isConnected && !isDisabled(el) && !closest(el, (node) => node.inert);

// What `watch.js` knows: the page's time, which a `clock` step may set, its pending timers, and
// the listeners from `el` up to the window.
function watchedAt(el = window) {
  let answer = { now: 0, timers: [], path: [], listensAtAll: true };
  const note = (event) => (answer = event.detail ?? answer);
  addEventListener("intently:watched", note);
  el.dispatchEvent(new Event("intently:watch", { composed: true }));
  removeEventListener("intently:watched", note);
  return answer;
}

// The last four of an event's path are the body, the root element, the document and the window.
const listensForKeys = (el) => watchedAt(el).path.slice(0, -4).some((heard) => heard.key && !(heard.count > MOST_OWN_LISTENERS));

// Whether nothing would handle input to the element yet, while a timer may still bring its handler.
function awaitsHandler(el) {
  const { timers, path, listensAtAll } = watchedAt(el);
  if (timers.every((timer) => timer.repeats) || path.some((heard) => heard.press)) return false;
  const native = "a[href]:not([href='#']), summary, [popovertarget], [commandfor]";
  if (closest(el, (node) => node.matches(native) || (node.localName.includes("-") && node.matches(":defined")))) return false;
  const control = closest(el, (node) => node.matches("button, input, select, textarea, label") || isEditor(node));
  if (control?.matches("form:is([action], [method]) :not([type=button])")) return false;
  if (!control || roleOf(control) === "button") return true;
  // A field needs no listener of its own, but a page with none at all has yet to start.
  const buttonListens = allIn(document, "button, [type=submit]").slice(0, 50).some((button) => watchedAt(button).path.some((heard) => heard.press));
  return performance.now() < 5000 && !listensAtAll && !buttonListens && !path.some((heard) => heard.edit || heard.key);
}

function hitAt(x, y, root = document) {
  const hit = shielded(root.elementFromPoint(x, y));
  return hit?.shadowRoot && hit.shadowRoot !== root ? (hitAt(x, y, hit.shadowRoot) ?? hit) : hit;
}

// A checkbox may lie under its own label, which passes the click on.
const reaches = (el, hit) =>
  holds(el, hit) || (el.matches("[type=checkbox], [type=radio]") && [...el.labels].some((label) => holds(label, hit)));

// A clear button or a chip in a drop-down, or a link in a label.
const isTool = (el) =>
  el.matches("a, button, [role=button], svg, i, img") || /^\s*[×✕✖]\s*$/.test(el.textContent) || isPainted(styleOf(el));

// The point to click. `across` is a share of the element's width, or "bare" to avoid what is in it.
function pointOn(el, box, across) {
  const at = (share) => [box.left + box.width * share, box.top + box.height / 2];
  if (across === "bare") {
    const isBare = (hit) => hit?.localName === "input" ? holds(el, hit) : closest(hit, (node) => node === el || isTool(node)) === el;
    return [0.5, 0.6, 0.4, 0.7, 0.3, 0.2, 0.1, 0.8, 0.02].map(at).find((point) => isBare(hitAt(...point))) ?? at(0.5);
  }
  if (!(el instanceof SVGElement) || holds(el, hitAt(...at(across)))) return at(across);
  // The middle of a ring, an arc or a line is empty.
  const onOutline = subtreeOf(el).filter((part) => part instanceof SVGGeometryElement).slice(0, 8).flatMap((shape) =>
    Array.from({ length: 16 }, (_, step) => shape.getPointAtLength((shape.getTotalLength() * (step + 0.5)) / 16).matrixTransform(shape.getScreenCTM())),
  );
  const nearby = onOutline.flatMap(({ x, y }) => [[x, y], [x + 2, y + 2], [x - 2, y - 2], [x + 2, y - 2], [x - 2, y + 2]]);
  const isWithin = ([x, y]) => [[0, 0], [0.7, 0.7], [-0.7, -0.7]].every(([dx, dy]) => holds(el, hitAt(x + dx, y + dy)));
  return nearby.find(isWithin) ?? nearby.find((point) => holds(el, hitAt(...point))) ?? at(across);
}

let pendingClick = null;

async function boxAtNextFrameOf(el) {
  await new Promise(requestAnimationFrame);
  return el.getClientRects()[0];
}

Object.assign(QUESTIONS, {
  // Until `landed` is asked, a press that meets another element is swallowed.
  aim({ ref, across, patient, mayWait }) {
    const el = resolve(ref);
    if (el && patient && awaitsHandler(el)) return { early: true };
    if (!el || !mayWait || window !== top || visualViewport.scale !== 1) return {};
    el.scrollIntoViewIfNeeded?.();
    return aimWhenAtRest(el, across);
  },

  awaitsHandler: aboutElement((el) => ({ early: awaitsHandler(el) })),

  landed() {
    const { missed, leaving, end } = pendingClick ?? {};
    end?.abort();
    return { missed, leaving };
  },

  // Where Playwright should point, from the element's corner, if not at its middle.
  offset({ ref, across }) {
    const el = resolve(ref);
    if (!el || (across === 0.5 && !(el instanceof SVGElement))) return {};
    el.scrollIntoViewIfNeeded?.();
    const box = el.getBoundingClientRect();
    const [x, y] = pointOn(el, box, across);
    const isMiddle = x === box.left + box.width / 2 && y === box.top + box.height / 2;
    return isMiddle ? {} : { position: { x: x - box.left - el.clientLeft, y: y - box.top - el.clientTop } };
  },
});

async function aimWhenAtRest(el, across) {
  const [before, box] = [await boxAtNextFrameOf(el), await boxAtNextFrameOf(el)];
  if (!box || JSON.stringify(before) !== JSON.stringify(box) || !takesInput(el)) return {};
  // An animation that is about to start has not moved anything yet.
  if (closest(el, (node) => node.getAnimations().some((animation) => animation.pending))) return {};
  const point = pointOn(el, box, across);
  if (!reaches(el, hitAt(...point))) return {};

  pendingClick?.end.abort();
  const own = (pendingClick = { end: new AbortController() });
  const listen = (type, listener) => addEventListener(type, listener, { capture: true, signal: own.end.signal });
  for (const type of PRESS_EVENTS) {
    listen(type, (event) => {
      if (!event.isTrusted) return;
      own.missed ??= !reaches(el, hitAt(event.clientX, event.clientY));
      if (!own.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
  }
  listen("beforeunload", () => (own.leaving = true));
  return { point };
}
