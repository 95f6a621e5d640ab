// Gives a control a value, and reads back what it holds.

const TYPED_INPUTS = ["text", "email", "password", "search", "tel", "url", "number", "textarea"];
const LONGEST_DEBOUNCE = 1000;

// The last value that was given: the page's text before it, when typing began, and its last key.
let lastEntry = { text: "", began: Infinity, key: null, debounceEnds: 0 };

function pageTextAround(el) {
  const root = el.getRootNode();
  return (document.body?.innerText ?? "") + (root === document ? "" : root.textContent);
}

function beginEntry(el) {
  lastEntry.typing?.abort();
  return (lastEntry = { text: pageTextAround(el), began: Infinity, key: null, debounceEnds: 0 });
}

// Returns false if the page prevents the key's default.
function announceKey(el, type, key) {
  const keyCode = /^[a-z\d]$/i.test(key) ? key.toUpperCase().charCodeAt(0) : type === "keypress" ? 0 : 229;
  return el.dispatchEvent(new KeyboardEvent(type, { key, keyCode, which: keyCode, bubbles: true, cancelable: true, composed: true }));
}

function announceChange(el) {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

// A dialog that has just opened may still focus its first field, which would get the rest of the text.
// Only a move backwards is undone, since a field that is full hands the focus on to a later one.
function keepFocus(el, value) {
  const typing = (lastEntry.typing = new AbortController());
  let typed = "";
  el.addEventListener("beforeinput", ({ data }) => (typed += data ?? "").length >= value.length && typing.abort(), { signal: typing.signal });
  el.addEventListener("focusout", ({ relatedTarget: other }) => {
    typing.abort();
    const isEarlier = other?.getRootNode() === el.getRootNode() && el.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_PRECEDING;
    if (isEarlier) queueMicrotask(() => el.focus());
  }, { signal: typing.signal });
}

// Focuses a text field so that typing replaces what it holds, and says how the text should be sent.
function beginTyping(el, value, secret) {
  el.select();
  el.focus();
  if (isChoiceOnly(el)) return closest(el, isDropDown) || styleOf(el).cursor === "pointer" ? "list" : "read-only";
  if (el.getRootNode().activeElement !== el) return "other";
  const focused = lastEntry.began;
  lastEntry.began = watchedAt().now;
  const { width, height } = el.getBoundingClientRect();
  const isBox = el.maxLength > 0 ? el.maxLength <= 5 && value.length > el.maxLength : width > 12 && width <= 1.5 * height && width <= 70;
  if (isBox && value.length > 1 && !isDropDown(el)) return "boxes";
  // A mask moves the caret in a short timer after the field gets the focus.
  const settles = watchedAt().timers.some(({ set, delay }) => set >= focused && delay <= 50);
  const key = [...value.trim()].at(-1);
  if (!key) return "text";
  keepFocus(el, value);
  // A page might send each beginning of a secret to its server, and only the whole can be masked.
  if (!secret && listensForKeys(el)) return settles ? "slow keys" : "keys";
  // A listener further up is told of a key as a phone's keyboard tells it. One that then takes the
  // typing into its own hands, as a mask does, gets each key.
  if (!announceKey(el, "keydown", "Unidentified") || !announceKey(el, "keypress", "Unidentified")) return "slow keys";
  lastEntry.key = key;
  return "text";
}

function kindOfCompound(el, view) {
  if (isSlider(el)) return "slider";
  if (isDropDown(el) || opensPopup(el) || roleOf(el) === "button") return "list";
  if (typedPartsOf(el, view).length) return "parts";
  if (subtreeOf(el).some(isSlider)) return "slider";
  return starsIn(el, view).length ? "rating" : el.matches("input, textarea") ? "other" : "list";
}

// The segments or boxes of a compound field. A single segment stands for itself and those after it.
function typedPartsOf(el, view) {
  if (isSegment(el)) {
    const group = closest(el, (node) => ariaRoleOf(node) === "group") ?? el;
    const segments = segmentsIn(subtreeOf(group));
    return segments.slice(segments.indexOf(el));
  }
  const els = subtreeOf(el);
  return [segmentsIn(els), boxesIn(els, view)].find((parts) => parts.length > 1) ?? [];
}

// What the next inputs hold, joined.
function valuesAfter(el) {
  if (el.localName !== "input") return "";
  const inputs = [...el.getRootNode().querySelectorAll("input:not([type=hidden])")];
  return inputs.slice(inputs.indexOf(el) + 1).slice(0, 32).map((input) => input.value).join("");
}

const numberIn = (text) => (text === null || text === "" || Number.isNaN(Number(text)) ? null : Number(text));

function describeSlider(el) {
  const native = el.localName === "input";
  const vertical = el.ariaOrientation === "vertical";
  const lengthOf = (node) => node.getBoundingClientRect()[vertical ? "height" : "width"];
  // A rating or a whole track may have the role too, and cannot be dragged.
  const track = !native && lengthOf(el) <= 50 && closest(parentOf(el), (node) => lengthOf(node) >= Math.max(3 * lengthOf(el), 60));
  return {
    ref: referenceTo(el),
    native,
    vertical,
    value: numberIn(native ? el.value : el.ariaValueNow),
    least: numberIn(native ? el.min : el.ariaValueMin) ?? 0,
    most: numberIn(native ? el.max : el.ariaValueMax) ?? 100,
    length: track ? lengthOf(track) : 0,
  };
}

Object.assign(QUESTIONS, {
  // How a control takes a value. A text field is left ready for the keyboard.
  enter: aboutElement((el, { value, secret, patient }) => {
    if (patient && awaitsHandler(el)) return { early: true };
    beginEntry(el).began = watchedAt().now;
    if (isEditor(el) && !isSegment(el)) {
      lastEntry.key = [...value.trim()].at(-1);
      return { way: "other" };
    }
    if (!el.matches("input, textarea") || isSlider(el) || !takesText(el)) return { way: kindOfCompound(el, new View()) };
    if (!takesInput(el)) return { way: "other" };
    const isNumberMissing = el.type === "number" && value && numberIn(value.trim() || null) === null;
    if (TYPED_INPUTS.includes(el.type) && !isNumberMissing) return { way: beginTyping(el, value, secret) };
    return { way: el.readOnly ? "read-only" : "assigned" };
  }),

  // The browser draws the insides of a native date, colour or range field, so a script sets those.
  assign: aboutElement((el, { value }) => {
    const [before, wanted] = [el.value, (el.type === "date" && isoDateOf(value, el)) || value.trim()];
    el.focus();
    el.value = wanted;
    const taken = el.type === "range" ? Number(el.value) === Number(wanted) : el.value.toLowerCase() === wanted.toLowerCase();
    if (taken) announceChange(el);
    else el.value = before;
    return { assigned: taken ? el.value : null };
  }),

  held: aboutElement((el, { expected }) => {
    lastEntry.typing?.abort();
    if (lastEntry.key) announceKey(el, "keyup", lastEntry.key);
    lastEntry.key = null;
    const { now, timers } = watchedAt();
    const started = timers.filter(({ set, delay }) => set >= lastEntry.began && delay <= LONGEST_DEBOUNCE);
    const debounce = Math.max(0, ...started.map(({ delay }) => delay));
    if (debounce) lastEntry.debounceEnds = now + debounce + 50;
    const options = el.localName === "select" ? [...el.selectedOptions] : [];
    const value = el.matches("input, textarea, select") ? el.value : (el.innerText ?? "");
    const state = { value, options: options.map((option) => option.label), checked: isChecked(el), selected: isOn(el.ariaSelected), debounce: debounce / 1000 };
    if (value === expected || options.some((option) => option.label === expected)) return state;
    return {
      ...state,
      value: options.some((option) => option.disabled) ? "" : value,
      following: valuesAfter(el),
      mixed: el.indeterminate || el.ariaChecked === "mixed",
      invalid: isOn(el.ariaInvalid),
      page_changed: pageTextAround(el) !== lastEntry.text,
    };
  }),

  // Whether a timer that typing started, or one that carries it on, has yet to run.
  debouncing() {
    const { began, debounceEnds } = lastEntry;
    return { pending: watchedAt().timers.some(({ set, delay }) => set >= began && set + delay <= debounceEnds) };
  },

  focus: aboutElement((el) => {
    el.focus();
    el.select?.();
    return { focused: el.getRootNode().activeElement === el };
  }),

  parts: aboutElement((el) => ({
    parts: typedPartsOf(el, new View()).map((part) => ({
      ref: referenceTo(part),
      is_segment: isSegment(part),
      length: Math.max(part.maxLength ?? 0, 0),
      most: numberIn(part.ariaValueMax),
      value: part.localName === "input" ? part.value : plain(tidy(part.textContent)),
      number: numberIn(part.ariaValueNow),
    })),
  })),

  sliders: aboutElement((el) => ({ sliders: subtreeOf(el).filter(isSlider).map(describeSlider) })),

  stars: aboutElement((el) => {
    const view = new View();
    const stars = starsIn(el, view);
    const isDrawn = (node) => view.sees(node) && hasSize(node, 4);
    const surface = (star) => labelsFor(star).find(isDrawn) ?? closest(star, isDrawn) ?? star;
    const chosen = stars.findLast(isChecked);
    return {
      stars: stars.map((star) => ({ ref: referenceTo(surface(star)), worth: worthOf(star, stars) })).filter(({ worth }) => worth > 0),
      value: stars.some((star) => roleOf(star) === "radio") ? (chosen ? worthOf(chosen, stars) : 0) : null,
    };
  }),
});
