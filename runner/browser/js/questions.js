// The questions that Python asks of a frame. They report; Python decides.

// How well an element answers to the target. Python's `Match` has the same numbers.
const [BY_SELECTOR, BY_NAME, BY_HINT, BY_TEXT, BY_LOCK, UNASKED] = [0, 1, 2, 3, 4, 5];
const MOST_MATCHES = 40;

const SUITS = {
  text: takesText,
  choice: (el) => CHECKABLE.has(roleOf(el)) || el.ariaPressed !== null,
  field: isField,
  list: (el) => ["combobox", "listbox", "button", "text", "textbox", "radiogroup"].includes(roleOf(el)),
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
  const fields = labelled.map((label) => label.control).filter((el) => el && !takesText(el));
  if (wants === "file") fields.push(...document.querySelectorAll("input[type=file]"));
  return fields.filter((el) => !view.boxes.has(el));
}

// Elements whose visible text is exactly the words, or the control that such text is part of.
function byText(name, view) {
  if (!name) return [];
  const found = [];
  for (const anchor of anchorsOf(name, view).written) {
    const text = view.textOf(anchor);
    const direct = childrenOf(anchor).filter((node) => node.nodeType === Node.TEXT_NODE);
    const { start, end, written } = view.boxes.get(anchor);
    const drawn = [[start, written[0]], [written[1], end], [start, end]].map((stretch) => view.text.slice(...stretch));
    if (![text, direct.map((node) => node.data).join(""), ...drawn].some((t) => t && fold(t) === fold(name))) continue;
    const control = closest(anchor, (el) => isControl(el, view) || (el.localName === "label" && el.control));
    found.push(control?.control ?? (control && !isField(control) ? control : anchor));
  }
  return found;
}

// "Click Alice" means her name, and not the unnamed checkbox or bin beside it.
const answersToCaption = (el, reading, wants) =>
  wants !== "any" || reading.roles.includes(roleOf(el).replace(/^text$/, "button")) || el.ariaHasPopup ||
  ["textbox", "combobox", "switch"].includes(roleOf(el));

const PRESSED = ["button", "link", "tab", "menuitem", "option", "treeitem"];

// Whether a role word is right for an element. Plain markup is what it is used as.
function hasRole(el, roles, controls) {
  if (roles.includes(roleOf(el))) return true;
  if (el.ariaHasPopup && el.ariaHasPopup !== "false" && roles.includes("listbox")) return true;
  if (el.ariaPressed !== null && roles.includes("switch") && !roles.includes("textbox")) return true;
  if (el.localName === "button" && roleOf(el) === "combobox") return roles.includes("button");
  if (roleOf(el) !== "text") return false;
  return (controls.has(el) && roles.includes("button")) || (roles.includes("listitem") && isCard(el));
}

function isDrawnAsButton(el) {
  const style = styleOf(el);
  const filled = alphaOf(style.backgroundColor) > 0 || style.backgroundImage !== "none";
  return filled || parseFloat(style.borderTopWidth) > 0 || (roleOf(el) === "link" && (isSpaced(style) || !el.innerText?.trim()));
}

// Whether a person might use the role word for it all the same: one thing to press for another,
// or one kind of field for another. Only what is drawn as a button passes for one.
function passesFor(el, roles, wants, controls) {
  const role = roleOf(el);
  if (wants !== "any") return roles.some((other) => CONTROLS.has(other)) && controls.has(el);
  if (FIELDS.has(role)) return roles.some((other) => FIELDS.has(other) || other === "button") && !(takesText(el) && roles.includes("button"));
  if (roles.join() === "button" && ["link", "text"].includes(role)) return isDrawnAsButton(el);
  return controls.has(el) && roles.some((other) => PRESSED.includes(other));
}

function byWords(readings, wants, exact, pool, controls, view) {
  const matches = new Map();
  const note = (el, match, reading) => {
    const off = reading.roles.length && !hasRole(el, reading.roles, controls) ? 1 : 0;
    if (off && (exact || !passesFor(el, reading.roles, wants, controls))) return;
    const rank = [match, off, readings.indexOf(reading)];
    if (pool.has(el) && !(matches.get(el)?.join() <= rank.join())) matches.set(el, rank);
  };
  const labelled = (el) => el.ariaLabel || el.hasAttribute("aria-labelledby") || el.hasAttribute("alt") || el.hasAttribute("title");
  const named = [...pool].filter((el) => controls.has(el) || labelled(el)).map((el) => [el, namesOf(el, view)]);
  for (const reading of readings) {
    const name = fold(reading.name);
    if (!name) {
      // An element that has the words as its name beats reading them as a role.
      if ([...matches.values()].some((rank) => rank[2] === 0)) continue;
      const isOne = (el) => (roleOf(el) === "text" ? reading.roles.includes("article") && isCard(el) : reading.roles.includes(roleOf(el)));
      for (const el of pool) if (isOne(el)) note(el, BY_HINT, reading);
      continue;
    }
    for (const [el, { own, loose, beside }] of named) {
      const is = (names) => names.some((other) => fold(other) === name);
      if (is(own)) note(el, controls.has(el) ? BY_NAME : BY_TEXT, reading);
      else if (is(loose) || (is(beside) && answersToCaption(el, reading, wants))) {
        note(el, controls.has(el) ? BY_HINT : BY_TEXT, reading);
      } else if (controls.has(el) && !isField(el) && !/[\p{L}\p{N}]/u.test(own.join(""))) {
        const pointed = reading.roles.length || name.includes(" "); // one bare word could be anything
        if (pointed && isCalledInCode(el, name)) note(el, BY_HINT, reading);
      }
    }
    for (const el of byText(reading.name, view)) {
      note(el, controls.has(el) ? BY_HINT : BY_TEXT, reading);
      // "the Apollo row": the container of the text, where the role asks for one.
      const around = reading.roles.length && closest(el, (node) => hasRole(node, reading.roles, controls));
      if (around && !CONTROLS.has(roleOf(around))) note(around, BY_HINT, reading);
    }
  }
  return matches;
}

function hasHidden(readings, view) {
  const names = readings.map((reading) => fold(reading.name)).filter(Boolean);
  const controls = allIn(document, "a, button, [role]");
  return controls.some((el) => !view.sees(el) && names.includes(fold(el.ariaLabel ?? el.textContent)));
}

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

// The matches to describe, in their order. None that is left out could change what Python decides:
// those in sight, in a dialog or in the exact scope are kept first, and so is a link to another place.
function foremost(found, most, inExactScope) {
  if (found.length <= most) return found;
  const addresses = new Set();
  const standings = found.map((one) => {
    const { el, rank, key, seen, covered } = one;
    if (rank[0] > BY_LOCK) return { one, standing: `2${key}` };
    const repeated = el.localName === "a" && addresses.has(el.href);
    addresses.add(el.href);
    const inDialog = closest(el, (node) => node.matches(DIALOGS));
    const flags = [rank[0] > BY_TEXT, rank[0] !== BY_SELECTOR, !seen, covered, !inDialog].map(Number).join("");
    return { one, standing: `${flags}${key}${Number(!inExactScope(el))}${Number(repeated)}` };
  });
  const kept = new Set(standings.sort((a, b) => compare(a.standing, b.standing)).slice(0, most).map(({ one }) => one));
  return found.filter((one) => kept.has(one));
}

function survey({ readings, within, selector, locked_name, locked_selector, wants, everything, exact, closely, covered }) {
  const view = new View();
  const describer = new Describer(view);
  const scopes = within ? scopesOf(within, view) : null;
  const hidden = hiddenFields(view, wants);
  const groups = wants === "list" ? [...view.boxes.keys()].filter((el) => roleOf(el) === "radiogroup") : [];
  const controls = new Set([...describer.controls, ...hidden, ...groups]);
  const inside = [...view.boxes.keys(), ...hidden].filter(scopes ? inAnyOf(scopes) : Boolean);
  const inExactScope = scopes ? inAnyOf(scopes.filter((scope) => scope.exact)) : Boolean;
  const pool = new Set(inside.filter(SUITS[wants]));

  const matches = byWords(readings, wants, exact, pool, controls, view);
  const worded = new Set(matches.keys());
  for (const el of matching(selector, inside)) matches.set(el, [BY_SELECTOR, worded.has(el) ? 0 : 1, 0]);
  const lockedName = locked_name && new RegExp(`^${locked_name}$`, "iu");
  const locked = matching(locked_selector, [...pool]);
  // Where a page has more controls than we describe, those that share a word come first.
  const hints = `${readings.at(-1)?.name} ${within ?? ""}`.toLowerCase().match(/[\p{L}\p{N}]{3,}|\p{sc=Han}/gu) ?? [];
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
    for (let up = parentOf(el); up; up = parentOf(up)) {
      if (rank[0] < UNASKED && matches.get(up)?.join() === rank.join()) outer.add(up);
    }
  }
  const found = usable
    .filter(([el]) => !outer.has(el))
    .map(([el, rank]) => {
      const seen = isSeen(el, view);
      const sight = seen && closely && rank[0] <= BY_TEXT ? sightOfElement(surfaceOf(el, view), view) : IN_SIGHT;
      return { el, rank, key: rank.join(), seen: seen && sight !== LOST, covered: covered || sight === COVERED };
    })
    .sort((a, b) => compare(a.key, b.key));
  const visible = found.filter((one) => one.seen && one.rank[0] <= (selector ? BY_SELECTOR : BY_TEXT));
  const best = visible.filter((one) => selector || one.key === visible[0].key);
  const described = foremost(found, everything || MOST_MATCHES, inExactScope).map(({ el, rank, seen, covered }) => {
    const [match, off_role, reading] = rank;
    const description = describer.describe(el, found.length < 400);
    return { ...description, seen, covered, match, off_role, reading, exact_scope: inExactScope(el) };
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
  const named = within && firstOccurrence(within, tidy(`${frame.title} ${frame.name}`));
  const inside = !within || Boolean(named) || inAnyOf(scopesOf(within, view))(frame);
  return { known: true, visible: true, covered: sight === COVERED, inside };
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

// The functions that Python may call on one element, as `(el, details)`. Other files add theirs.
const CALLS = {};

function call({ name, ref, details }) {
  const el = resolve(ref);
  if (!el) return {};
  const result = CALLS[name](el, details);
  return result instanceof Promise ? result.then((value) => ({ value })) : { value: result };
}

// As `call`, for a function that returns elements.
function related({ name, ref, details }) {
  const el = resolve(ref);
  if (!el) return {};
  const view = new View();
  const describer = new Describer(view);
  return { candidates: CALLS[name](el, details, view).map((other) => describer.describe(other, false)) };
}

const QUESTIONS = { survey, read, admit, spelled, showing, call, related, aim, landed, watch, held, enter, choose };

const pointOut = ({ detail }) => resolve(detail)?.dispatchEvent(new Event("intently:here", { composed: true }));

function answer({ question, ...details }) {
  // Each time, since `document.open` drops listeners.
  addEventListener("intently:where", pointOut);
  addEventListener("intently:frame", noteFrame, true);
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
const isLoading = () => document.readyState === "loading" || (document.readyState !== "complete" && performance.now() < 5000);

// Half an emoji, which the page or our own cutting may leave, is not text that Python can store.
const encoded = (result) =>
  JSON.stringify({ loading: isLoading(), ...result }, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));

const ask = (json) => encoded(answer(JSON.parse(json)));

// As `ask`, where the caller can wait. A form is sent, and a value may be put back, in a task of its own.
async function askLater(json) {
  const details = JSON.parse(json);
  if (["landed", "held"].includes(details.question)) await new Promise((done) => setTimeout(done));
  return encoded(await answer(details));
}
