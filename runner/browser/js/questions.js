// The questions that Python asks of a frame. They report; Python decides.

// How well an element answers to the target. Python's `Match` has the same numbers.
const [BY_SELECTOR, BY_NAME, BY_HINT, BY_PROXY, BY_TEXT, BY_LOCK, UNASKED] = [0, 1, 2, 3, 4, 5, 6];
const MOST_MATCHES = 40;

// What each kind of step can act on at all.
const USABLE = {
  text: (el) => suits(el, "text"),
  choice: (el) => suits(el, "choice"),
  field: isField,
  list: (el) => suits(el, "list") || ["button", "text", "textbox"].includes(roleOf(el)),
  file: (el) => el.type === "file" || !isField(el),
  any: () => true,
};

class BadSelector extends Error {}

function matching(css, els) {
  if (!css) return new Set();
  try {
    return new Set(els.filter((el) => el.matches(css)));
  } catch {
    throw new BadSelector(`\`${css}\` is not a CSS selector`);
  }
}

// A styled checkbox, file field or drop-down may have no box of its own.
function hiddenFields(view, wants) {
  const labelled = [...view.boxes.keys()].filter((el) => el.localName === "label" && view.sees(el));
  const fields = labelled.map(controlOf).filter((el) => el && !takesText(el));
  if (wants === "file") fields.push(...document.querySelectorAll("input[type=file]"));
  return fields.filter((el) => !view.boxes.has(el));
}

function hasHidden(readings, view) {
  const names = readings.map((reading) => fold(reading.name)).filter(Boolean);
  const controls = allIn(document, "a, button, [role]");
  return controls.some((el) => !view.sees(el) && names.includes(fold(el.ariaLabel ?? el.textContent)));
}

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

// The matches to describe, in their order. None that is left out could change what Python decides:
// those in sight, in a dialog or in the exact scope are kept first, and so is a link to another place.
function foremost(found, most, nth, inExactScope) {
  if (found.length <= most) return found;
  const addresses = new Set();
  const standings = found.map((one) => {
    const { el, rank, key, seen, covered } = one;
    if (rank[0] > BY_LOCK) return { one, standing: `2${key}` };
    const repeated = !nth && el.localName === "a" && addresses.has(el.href);
    addresses.add(el.href);
    const inDialog = closest(el, (node) => node.matches(DIALOGS));
    const counts = seen || (nth && el.closest(ROWS));
    const flags = [rank[0] > BY_TEXT, rank[0] !== BY_SELECTOR, !counts, covered, !inDialog].map(Number).join("");
    return { one, standing: flags + key + [!isInOpenedMenu(el), !inExactScope(el), repeated].map(Number).join("") };
  });
  if (nth === "last") standings.reverse();
  const kept = new Set(standings.sort((a, b) => compare(a.standing, b.standing)).slice(0, most).map(({ one }) => one));
  return found.filter((one) => kept.has(one));
}

function survey({ readings, within, selector, locked_name, locked_selector, wants, everything, exact, closely, covered, wild, acting, lead_ins, nth, path }) {
  const view = new View();
  noteOpenedMenus(view);
  const describer = new Describer(view);
  const scopes = within ? withTheirMenus(scopesOf(within, view), view) : null;
  const hidden = hiddenFields(view, wants);
  const groups = wants === "list" ? [...view.boxes.keys()].filter((el) => roleOf(el) === "radiogroup") : [];
  const controls = new Set([...describer.controls, ...hidden, ...groups]);
  const inside = new Set([...view.boxes.keys(), ...hidden].filter(scopes ? inAnyOf(scopes) : Boolean));
  const inExactScope = scopes ? inAnyOf(scopes.filter((scope) => scope.exact)) : Boolean;
  const pool = [...inside].filter(USABLE[wants]);

  const { matches, notes } = byWords(readings, { wants, exact, wild, acting, leadIns: lead_ins, inside, controls, view });
  const worded = new Set(matches.keys());
  for (const el of matching(selector, [...inside])) matches.set(el, [BY_SELECTOR, worded.has(el) ? 0 : 1, 0]);
  const lockedName = locked_name && new RegExp(`^${locked_name}$`, "iu");
  const locked = matching(locked_selector, pool);
  // Where a page has more controls than we describe, those that share the start of a word come first.
  const hints = `${readings.at(-1)?.name} ${within?.[0].name ?? ""}`.toLowerCase().match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]{3,4}|\p{sc=Han}/gu) ?? [];
  const isAkin = (el) => {
    const text = namesOf(el, view).called.toLowerCase();
    return hints.some((hint) => text.includes(hint));
  };
  for (const el of pool) {
    if (matches.has(el)) continue;
    const isLocked = lockedName && controls.has(el) && lockedName.test(namesOf(el, view).called);
    if (isLocked || locked.has(el)) matches.set(el, [BY_LOCK, 0, 0]);
    else if (everything && controls.has(el)) matches.set(el, [UNASKED, 0, isAkin(el) ? 0 : 1]);
  }

  // Of a menu item and the link in it, or a label's text and its wrapper, the inner one counts.
  const outer = new Set();
  const usable = [...matches].filter(([el]) => surfaceOf(el, view) || el.type === "file");
  for (const [el, rank] of usable) {
    for (let up = parentOf(el); up && rank[0] < UNASKED; up = parentOf(up)) {
      if (matches.get(up)?.join() === rank.join()) outer.add(up);
    }
  }
  const found = usable
    .filter(([el]) => !outer.has(el))
    .map(([el, rank]) => {
      const seen = isSeen(el, view);
      const sight = seen && closely && rank[0] <= BY_TEXT ? sightOfElement(surfaceOf(el, view), view) : IN_SIGHT;
      const order = view.boxes.get(surfaceOf(el, view))?.order ?? view.boxes.size;
      return { el, rank, key: rank.join(), order, seen: seen && sight !== LOST, covered: covered || sight === COVERED };
    })
    .sort((a, b) => compare(a.key, b.key) || a.order - b.order);
  const visible = found.filter((one) => one.seen && one.rank[0] <= (selector ? BY_SELECTOR : BY_TEXT));
  const best = visible.filter((one) => selector || one.key === visible[0].key);
  const most = Math.max(everything || MOST_MATCHES, Number(nth) || 0);
  const described = foremost(found, most, nth, inExactScope).map(({ el, rank, order, seen, covered }) => {
    const [match, off_role, reading] = rank;
    const description = describer.describe(el, found.length < 400 || rank[0] < UNASKED);
    const standing = { match, off_role, reading, exact_scope: inExactScope(el), in_opened_menu: isInOpenedMenu(el) };
    return { ...description, ...notes.get(el), ...standing, seen, covered, order: [...(path ?? []), order] };
  });
  return {
    candidates: described,
    count: best.length,
    covered: best.filter((one) => one.covered).length,
    scoped: !scopes || scopes.length > 0,
    titles: describer.titles(),
    hidden: Boolean(everything) && !within && hasHidden(readings, view),
  };
}

// The first words of the elements around one, from the inside out. `in` may single it out by them.
function titlesAround({ ref }) {
  const view = new View();
  const describer = new Describer(view);
  const around = ancestry(resolve(ref)).slice(1, 10).filter((el) => !isPage(el) && view.textOf(el));
  const cells = childrenOf(around.find((el) => el.matches(ROWS)) ?? document.createElement("p")).map((el) => view.textOf(el));
  return { titles: [...around.map((el) => describer.firstWordsOf(el)), ...cells.slice(0, 6)] };
}

// The elements that `in` stands for. Those whose text is all of it come before any others.
function scopeRoots({ within }) {
  const scopes = within ? scopesOf(within, new View()) : [];
  const exact = scopes.filter((scope) => scope.exact);
  return { refs: [...new Set((exact.length ? exact : scopes).flatMap((scope) => scope.roots))].map(referenceTo) };
}

const exists = ({ ref }) => ({ exists: Boolean(resolve(ref)) });

function attributes({ ref, names }) {
  const el = resolve(ref);
  return { values: names.map((name) => el?.getAttribute(name) ?? null) };
}

// `doubtful` is for an absence: text under a cover then counts as found.
function read({ within, phrase, wild, most, doubtful, covered }) {
  if (!phrase && !within && !most) return { scoped: true }; // only `loading` is wanted
  const view = new View();
  const passages = within ? scopesOf(within, view).map((scope) => textIn(scope, view)) : [{ text: view.text, inView: (index) => index }];
  const texts = passages.map(({ text }) => text);
  let [hit, obscured] = [null, false];
  search: for (const { text, inView } of phrase ? passages : []) {
    for (const one of occurrences(phrase, text, wild)) {
      const sight = sightOfText(inView(one.index), inView(one.index + one[0].length - 1) + 1, view);
      obscured = sight === LOST || (!doubtful && (covered || sight === COVERED));
      if (obscured) continue;
      hit = one;
      break search;
    }
  }
  const from = Math.max((hit?.index ?? 0) - most / 2, 0);
  return {
    scoped: texts.length > 0,
    found: Boolean(hit),
    obscured,
    value: hit?.[1] && plain(hit[1]),
    text: plain((hit ? hit.input : [...new Set(texts)].join(" | ")).slice(from, from + most)),
  };
}

// The elements of child frames, by the keys that Python has given them through the selector engine.
const frames = new Map();
const noteFrame = (event) => frames.set(event.detail, event.composedPath()[0]);

// Whether a child frame is visible, and then whether it lies inside `within`.
function admit({ within, key }) {
  const frame = frames.get(key);
  if (!frame) return { known: false };
  const view = frame.getBoundingClientRect().height ? new View() : null;
  const sight = view?.sees(frame) ? sightOfElement(frame, view) : LOST;
  if (sight === LOST) return { known: true, visible: false };
  const named = within && firstOccurrence(within[0].name, tidy(`${frame.title} ${frame.name}`));
  const inside = !within || Boolean(named) || inAnyOf(scopesOf(within, view))(frame);
  return { known: true, visible: true, covered: sight === COVERED, inside, order: view.boxes.get(frame).order };
}

// Everything that a screenshot would spell out, piece by piece, so that Python can find secrets.
function spelled() {
  const view = new View();
  const typed = [...view.boxes.keys()].filter((el) => el.type !== "password" && takesText(el));
  return { text: [plain(view.text), ...typed.map((el) => valueOf(el, view))].join("\n") };
}

function showing({ phrases }) {
  const view = new View();
  const has = (text) => phrases.some((phrase) => text.includes(phrase));
  const shown = (el, { start, end }) => (takesText(el) ? valueOf(el, view) : plain(view.text.slice(start, end)));
  const els = [...view.boxes].filter(([el, box]) => has(shown(el, box))).map(([el]) => el);
  const parents = new Set(els.map(parentOf));
  return { refs: els.filter((el) => !parents.has(el)).map(referenceTo) };
}

// When the document arrived, by the machine's clock. A test's `clock` does not reach this world.
const arrival = () => ({ at: (performance.timeOrigin + (performance.getEntriesByType("navigation")[0]?.responseStart ?? 0)) / 1000 });

const QUESTIONS = { survey, read, admit, spelled, showing, titlesAround, scopeRoots, attributes, arrival, exists };

const pointOut = ({ detail }) => resolve(detail)?.dispatchEvent(new Event("intently:here", { composed: true }));

function answer({ question, ...details }) {
  // Each time, since `document.open` drops listeners.
  addEventListener("intently:where", pointOut);
  addEventListener("intently:frame", noteFrame, true);
  for (const type of ["pointermove", "pointerdown", "keydown"]) addEventListener(type, noteGesture, true);
  try {
    return QUESTIONS[question](details);
  } catch (error) {
    if (error instanceof BadSelector) return { bad_selector: error.message };
    throw error;
  } finally {
    forget();
  }
}

// A click that beats the page's scripts is lost. A picture that never loads is no reason to wait.
const isLoading = () => awaitsStyles() || document.readyState === "loading" || (document.readyState !== "complete" && performance.now() < 5000);

// Half an emoji, which the page or our own cutting may leave, is not text that Python can store.
const encoded = (result) =>
  JSON.stringify({ loading: isLoading(), ...result }, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));

const ask = (json) => encoded(answer(JSON.parse(json)));

// As `ask`, where the caller can wait. A form is sent, and a value may be put back, in a task of its own.
async function askLater(json) {
  const details = JSON.parse(json);
  if (["landed", "held", "chosen", "parts", "stars", "sliders"].includes(details.question)) await new Promise((done) => setTimeout(done));
  return encoded(await answer(details));
}
