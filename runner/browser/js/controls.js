// Recognises the controls that component libraries build from several elements, by their roles and
// their geometry: which one a caption stands for, what is drawn for it, and what it holds.

const OPTION_LISTS = "[role=listbox], [role=menu], [role=tree], [role=grid], [role=dialog]";

const ariaRoleOf = (el) => el.getAttribute("role")?.split(" ")[0];
const opensPopup = (el) => Boolean(el.ariaHasPopup) && el.ariaHasPopup !== "false";
const isDropDown = (el) => roleOf(el) === "combobox" || (opensPopup(el) && isField(el));
// Keys in a drop-down that asks for no keyboard would jump from option to option, and choose them.
const isChoiceOnly = (el) => el.readOnly || (el.inputMode === "none" && Boolean(closest(el, isDropDown)));
const isSlider = (el) => roleOf(el) === "slider";
const isSegment = (el) => ariaRoleOf(el) === "spinbutton" && el.localName !== "input";
const isToggle = (el) => CHECKABLE.has(roleOf(el)) || el.ariaPressed !== null;
const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);

// An icon font draws a word, such as `star`, as a picture.
function showsWords(el, view) {
  const { start, end } = view.boxes.get(el) ?? { start: 0, end: 0 };
  const isWords = (piece) => hasWords(view.text.slice(piece.start, piece.end)) && !isIconFont(styleOf(piece.el));
  return start < end && view.piecesBetween(start, end).some((piece) => holds(el, piece.el) && isWords(piece));
}

// Calls `question` with the element that `ref` names, if that is still there.
const aboutElement = (question) => (details) => (resolve(details.ref) ? question(resolve(details.ref), details) : {});

function hasSize(el, least = 2) {
  const { width, height } = el.getBoundingClientRect();
  return width >= least && height >= least;
}

// An element and all that is rendered inside it, through shadow roots and slots.
function subtreeOf(root, found = []) {
  found.push(root);
  for (const child of childrenOf(root)) if (child.nodeType === Node.ELEMENT_NODE) subtreeOf(child, found);
  return found;
}

const commonAncestorOf = (els) => closest(els[0], (el) => els.every((other) => holds(el, other)));

function elementsNamedBy(el, ...attributes) {
  const ids = attributes.flatMap((attribute) => el.getAttribute(attribute)?.split(/\s+/) ?? []);
  return ids.map((id) => byId(el, id)).filter(Boolean);
}

// The elements that label a control. Its own value may be among those that it names.
const labelElementsOf = (el) =>
  [...labelsFor(el), ...elementsNamedBy(el, "aria-labelledby")].filter((label) => !holds(el, label) && !holds(label, el));

// Whether a control is of the kind that a verb is meant for. `fieldOf` admits the second best.
function suits(el, wants) {
  if (wants === "text") return Boolean(takesText(el)) || isSlider(el) || isSegment(el);
  if (wants === "choice") return isToggle(el);
  return isDropDown(el) || opensPopup(el) || ["listbox", "radiogroup"].includes(roleOf(el));
}

// The parts of a compound control

const segmentsIn = (els) => els.filter(isSegment);

// The compound control that `name` means, where each of its parts carries that name too.
function compoundOf(el, name) {
  const isOwn = fold((el.ariaLabel ?? "").replace(/,\s*$/, "")) === fold(name);
  if (isSegment(el) && !isOwn) return closest(el, (node) => ariaRoleOf(node) === "group") ?? parentOf(el);
  if (!isSlider(el)) return el;
  const isTwin = (other) => isSlider(other) && labelsOf(other).join() === labelsOf(el).join() && labelsFor(other).length === 0;
  const height = el.getBoundingClientRect().height;
  const track = closest(el, (node) => node.getBoundingClientRect().height > 2 * Math.max(height, 24) || subtreeOf(node).filter(isTwin).length > 1);
  return track && track.getBoundingClientRect().height <= 2 * Math.max(height, 24) ? track : el;
}

// The short fields of a code, a card number or a date.
function boxesIn(els, view) {
  const fields = els.filter((el) => takesText(el) && view.sees(el) && hasSize(el));
  const isShort = (el) => el.maxLength > 0 ? el.maxLength <= 5 : el.getBoundingClientRect().width <= 100;
  const areBoxes = fields.length > 1 && fields.every((el) => el.localName === "input" && !isSlider(el) && isShort(el));
  return areBoxes ? fields : [];
}

// The longest row of like pictures without text that can be pressed.
function iconsIn(els, view) {
  const isIcon = (el) => view.sees(el) && hasSize(el, 8) && !showsWords(el, view);
  const isPressed = (el) => subtreeOf(el).some((part) => styleOf(part).cursor === "pointer");
  const rows = els.map((parent) => {
    const icons = childrenOf(parent).filter((el) => view.boxes.has(el) && isIcon(el));
    const boxes = icons.map((el) => el.getBoundingClientRect());
    const isAlike = (box) => Math.abs(box.top - boxes[0].top) < 4 && Math.abs(box.height - boxes[0].height) < 6;
    const standInRow = boxes.every(isAlike) && boxes.slice(1).some((box) => Math.abs(box.left - boxes[0].left) >= boxes[0].width / 2);
    const fits = icons.length >= 3 && icons.length <= 11 && standInRow;
    return fits && icons.some(isPressed) ? icons : [];
  });
  return rows.reduce((longest, row) => (row.length > longest.length ? row : longest), []);
}

// The one control in `root` that a verb could mean, or the element around the parts of a compound one.
function widgetIn(root, wants, view) {
  const els = subtreeOf(root).filter((el) => view.boxes.has(el) || el.type === "radio");
  // An empty date may show its segments only once it has the focus.
  const isShown = (el) => view.sees(el) || faceOf(el, view) || (isSegment(el) && view.sees(root) && hasSize(el));
  const shown = els.filter((el) => (isField(el) || isSegment(el) || opensPopup(el)) && isShown(el));
  const only = (found) => (found.length === 1 ? found[0] : null);
  if (wants === "choice") return only(shown.filter(isToggle));
  const editor = only(shown.filter((el) => isEditor(el) && !isSegment(el)));
  if (editor && wants !== "list") return editor;
  const toggles = els.filter(isToggle);
  const parts = [segmentsIn(shown), boxesIn(shown, view), shown.filter(isSlider), toggles].find((found) => found.length > 1);
  if (parts) return ariaRoleOf(root) === "group" && parts !== toggles ? root : commonAncestorOf(parts);
  const innermost = (found) => found.filter((el) => !found.some((other) => other !== el && holds(el, other)));
  const all = shown.filter((el) => !isToggle(el) || wants === "field");
  const fields = all.length > 1 ? all.filter((el) => !isArrow(el, view)) : all;
  if (fields.length) return only(fields.filter(isSlider)) ?? only(innermost(fields.filter(isDropDown))) ?? only(innermost(fields));
  const icons = iconsIn(els, view);
  if (icons.length) return parentOf(icons[0]);
  return plainDropDownIn(els, wants, view);
}

// A drop-down without a role: the box around a hidden input, or else what can be pressed.
function plainDropDownIn(els, wants, view) {
  const frames = els.filter((el) => el.localName === "input" && takesText(el)).map((el) => frameOf(el, view));
  const boxes = frames.filter((frame) => els.includes(frame) && frame.localName !== "input" && isDrawnAsBox(frame));
  if (boxes.length === 1) return boxes[0];
  const pressed = els.filter((el) => view.sees(el) && isControl(el, view) && roleOf(el) !== "link" && !isToggle(el));
  const takesFocus = pressed.some((el) => roleOf(el) === "text" && subtreeOf(el).some((part) => part.hasAttribute("tabindex")));
  return (wants === "list" ? pressed.length : takesFocus) ? commonAncestorOf(pressed) : null;
}

function neighboursOf(el, way, view) {
  const found = [];
  for (let other = shielded(el[way]), far = 0; other && far < 24; other = shielded(other[way]), far++) found.push(other);
  return found.filter((other) => view.boxes.has(other));
}

// What follows a caption, up to the next caption of the same look.
function widgetAfter(caption, wants, view) {
  const lookOf = (el) => ["fontSize", "fontWeight", "color"].map((key) => styleOf(el)[key]).join() + el.localName;
  const isRival = (el) => /\p{L}/u.test(view.textOf(el)) && (el.matches("label, legend") || lookOf(el) === lookOf(caption));
  for (let node = caption, level = 0; level < 4 && node !== document.body; node = parentOf(node), level++) {
    const following = neighboursOf(node, "nextElementSibling", view);
    // The parts of a compound control may be siblings of their caption.
    const isPart = (el) => el.matches("input, label") && subtreeOf(el).some(isField);
    if (following.filter(isPart).length > 1 && following.every(isPart) && !neighboursOf(node, "previousElementSibling", view).some(isPart)) {
      return widgetIn(parentOf(node), wants, view);
    }
    for (const sibling of following) {
      const widget = widgetIn(sibling, wants, view);
      const before = subtreeOf(sibling).filter((el) => !widget || view.boxes.get(el)?.end <= view.boxes.get(widget)?.start);
      if (before.some((el) => !el.firstElementChild && isRival(el) && !(widget && holds(frameOf(widget, view), el)))) return null;
      if (widget) return labelElementsOf(widget).some((label) => view.sees(label) && !holds(frameOf(widget, view), label)) ? null : widget;
      if (subtreeOf(sibling).some((el) => view.sees(el) && isField(el))) return null;
    }
    const { start, end } = view.boxes.get(parentOf(node));
    if (end - start > 2 * view.textOf(caption).length + 24) return null;
  }
  return null;
}

const labelledElements = remembered((root) => {
  const pairs = allIn(root, "[aria-labelledby]").flatMap((el) => elementsNamedBy(el, "aria-labelledby").map((label) => ({ el, label })));
  return grouped(pairs, ({ label }) => label);
});

// The control that is meant by an element which has a step's words but does not suit its verb.
function fieldOf(el, wants, view) {
  if (isField(el) || (isControl(el, view) && !closest(el, (node) => node.matches("label, legend")))) {
    if (wants === "choice") return widgetIn(el, wants, view) ?? (el.ariaChecked !== null || roleOf(el) === "option" ? el : null);
    if (wants === "list") return isToggle(el) ? null : el;
    if (isDropDown(el) || opensPopup(el)) return el;
    if (isField(el)) return null;
    return labelsFor(el).length ? el : CONTROLS.has(roleOf(el)) ? null : widgetIn(el, wants, view);
  }
  const isWhole = (node) => view.textOf(node) === view.textOf(el);
  const label = closest(el, (node) => !isWhole(node) || node.matches("label, legend") || labelledElements(node.getRootNode()).has(node));
  const tied = label && (isWhole(label) || label.matches("label, legend"))
    ? [...elementsNamedBy(label, "for"), ...(labelledElements(label.getRootNode()).get(label) ?? []).map((pair) => pair.el)]
    : [];
  if (label?.localName === "legend") tied.push(parentOf(label));
  for (const root of [el, ...tied].filter((node) => view.boxes.has(node))) {
    const widget = widgetIn(root, wants, view);
    if (widget) return widget;
  }
  if (wants === "choice" || !view.textOf(el)) return null;
  // A drop-down of plain markup may show nothing but its text.
  const isCaption = closest(el, (node) => node.matches("label, legend, th") || roleOf(node) === "heading");
  return widgetAfter(el, wants, view) ?? (wants === "list" && !isCaption ? el : null);
}

// What is drawn for a control

function isPainted(style) {
  const bordered = [style.borderBottomWidth, style.borderLeftWidth].some(parseFloat);
  return bordered || style.boxShadow !== "none" || !/^rgba\(.*, 0\)$|\/ 0\)$/.test(style.backgroundColor);
}

// It has a border or a background, or an overlay of its own size draws one for it.
function isDrawnAsBox(el) {
  const { width } = el.getBoundingClientRect();
  const isOverlay = (style) => style.position === "absolute" && parseFloat(style.width) >= width - 20;
  const drawn = ["::before", "::after"].map((pseudo) => styleOf(el, pseudo)).filter((style) => style.content !== "none");
  const laid = childrenOf(el).filter((child) => child.nodeType === Node.ELEMENT_NODE && isOverlay(styleOf(child)));
  const outlined = laid.some((child) => !child.querySelector("input") && subtreeOf(child).slice(0, 3).some((part) => isPainted(styleOf(part))));
  return isPainted(styleOf(el)) || drawn.some((style) => isOverlay(style) && isPainted(style)) || outlined;
}

// The button beside a drop-down's text that opens it too.
const isArrow = (el, view) => el.matches("button, [role=button]") && opensPopup(el) && !showsWords(el, view);

// The box that a person takes for a field. A drop-down's <input> is often a sliver inside it.
const frameOf = remembered((el, view) => {
  const isRoomy = (node) => view.sees(node) && hasSize(node, 12);
  if (!el.matches("input, select, textarea") && isRoomy(el) && !isArrow(el, view)) return el;
  const isPart = (other) => holds(other, el) || holds(el, other) || isArrow(other, view) || other.matches(OPTION_LISTS);
  const isStranger = (other) => isField(other) && isRoomy(other) && !isPart(other);
  const isAside = (label) => view.sees(label) && styleOf(label).position !== "absolute";
  const labels = labelsFor(el).filter((label) => !holds(label, el) && isAside(label));
  let first = null;
  for (let node = el, level = 0; node && node !== document.body && level < 7; node = parentOf(node), level++) {
    if (level && (node.getBoundingClientRect().height > 240 || labels.some((label) => holds(node, label)))) break;
    if (level && subtreeOf(node).some(isStranger)) break;
    if (!isRoomy(node)) continue;
    if (isDrawnAsBox(node)) return node;
    first ??= node;
  }
  return first ?? el;
});

// A transparent <select> may lie over its picture, and still be what a person clicks.
const takesClicks = (el) => hasSize(el, 12) && styleOf(el).visibility === "visible" && styleOf(el).pointerEvents !== "none";

// The drop-down that a script shows in place of a <select> that it has hidden.
function replacementOf(select, view) {
  if (view.sees(select) ? hasSize(select) : takesClicks(select)) return null;
  const isOne = (el) => el !== select && view.sees(el) && hasSize(el) && (isDropDown(el) || opensPopup(el) || el.matches("input, button"));
  const around = [parentOf(select), parentOf(parentOf(select))].find((el) => el && (isOne(el) || roleOf(el) === "listbox"));
  const next = shielded(select.nextElementSibling);
  if (around || !next || !view.sees(next) || labelsFor(select).includes(next)) return around ?? null;
  return subtreeOf(next).find((el) => isOne(el) && (isDropDown(el) || !labelsFor(el).length)) ?? (isControl(next, view) ? next : null);
}

// What is drawn for a field that is itself transparent or tiny, if anything is.
const faceOf = remembered((el, view) => {
  if (el.localName === "select") {
    const replacement = replacementOf(el, view);
    if (replacement || el.ariaHidden === "true") return el.ariaHidden === "true" && !labelsFor(el).length ? null : replacement;
  }
  if (!el.matches("input, select") || !view.boxes.has(el) || !(isDropDown(el) || isSlider(el) || isToggle(el))) return null;
  if (styleOf(el).visibility !== "visible" || el.ariaHidden === "true") return null;
  // A transparent checkbox that lies over its picture takes the click itself.
  if (isToggle(el) && hasSize(el, 8) && styleOf(el).pointerEvents !== "none" && !(styleOf(el).zIndex < 0)) return null;
  // What hides more than the field is a closed panel.
  const shown = closest(parentOf(el), (node) => view.sees(node));
  const hider = closest(el, (node) => parentOf(node) === shown);
  if (!shown || (hider !== el && (subtreeOf(hider).length > 4 || hasWords(hider.innerText ?? "")))) return null;
  const face = isDropDown(el) ? frameOf(el, view) : closest(shown, (node) => hasSize(node, 6));
  return face && face !== el && face.getBoundingClientRect().height <= 240 ? face : null;
});

// What a control holds

// The texts in a drop-down's box: one for each chip, or one for all of it.
function textsShownBy(el, view) {
  const frame = frameOf(el, view);
  const box = view.boxes.get(frame);
  if (!box) return [];
  const labels = [...labelsFor(el), ...elementsNamedBy(el, "aria-describedby")].filter((label) => !holds(label, el));
  const isPopup = (node) => node.matches(OPTION_LISTS) && styleOf(node).position !== "static";
  const isCaption = (node) => el.localName === "input" && view.textOf(node) === el.ariaLabel;
  const isAside = (node) => labels.includes(node) || node.matches("label, legend") || isPopup(node) || isCaption(node);
  const chips = new Map();
  for (const piece of view.piecesBetween(box.start, box.end)) {
    const text = view.text.slice(piece.start, piece.end);
    if (closest(piece.el, (node) => node === frame || isAside(node)) !== frame) continue;
    if (/^\s*[×✕✖⨯▾▼⌄]\s*$/.test(text) || (!piece.node && !hasWords(text)) || isIconFont(styleOf(piece.el))) continue;
    const chip = closest(piece.el, (node) => node === frame || isDrawnAsBox(node));
    const { end = piece.start, words = "" } = chips.get(chip) ?? {};
    chips.set(chip, { end: piece.end, words: words + (end === piece.start || /^\s*,/.test(text) ? "" : " ") + text });
  }
  return [...chips.values()].map(({ words }) => plain(words)).filter(Boolean);
}

// The stars of a rating from left to right, or nothing if the element is no rating.
function starsIn(root, view) {
  const els = subtreeOf(root);
  const radios = els.filter((el) => roleOf(el) === "radio");
  const isLabelled = (radio) => [radio, ...labelsFor(radio)].some((el) => showsWords(el, view));
  if (radios.some(isLabelled)) return [];
  if (radios.length > 2) return radios;
  // Before five or ten stars there may be one more picture, which clears the rating.
  const icons = iconsIn(els, view);
  const clears = icons.length % 5 === 1 && icons.slice(1).every((icon) => icon.innerHTML !== icons[0].innerHTML);
  return clears ? icons.slice(1) : icons;
}

// A star's own number, where a form would send one, and otherwise its place in the row.
function worthOf(star, stars) {
  const isNumbered = stars.filter((el) => el.localName === "input" && /^[\d.]+$/.test(el.value)).length > 2;
  return isNumbered ? Number(star.value) : stars.indexOf(star) + 1;
}

// What a custom drop-down, a slider or a compound control holds. Null for any other element.
function choiceShownBy(el, view) {
  const isBehindChips = isDropDown(el) && !view.sees(el) && textsShownBy(el, view).length > 0;
  if (el.localName === "select" || (el.localName === "input" && el.value && !isBehindChips)) return null;
  if (isSlider(el)) return el.ariaValueNow === null ? null : String(Number(el.ariaValueNow));
  if (isDropDown(el)) return el.localName.includes("-") && propertiesOf(el).value ? null : textsShownBy(el, view).join(", ");
  if (!["group", "radiogroup", "text", "list"].includes(roleOf(el)) || el.querySelectorAll("*").length > 200) return null;
  const els = subtreeOf(el);
  const segments = segmentsIn(els);
  if (segments.length > 1) return view.textOf(commonAncestorOf(segments)).replace(/ ?([/.:-]) ?/g, "$1");
  const boxes = boxesIn(els, view);
  if (boxes.length) return boxes.map((box) => box.value).join("");
  const stars = starsIn(el, view);
  const chosen = els.findLast((part) => roleOf(part) === "radio" && isChecked(part));
  if (chosen) return stars.length ? String(worthOf(chosen, stars)) : namesOf(chosen, view).called;
  if (roleOf(el) === "radiogroup") return "";
  const isPlainDropDown = els.some((part) => part.matches("input, [tabindex]"));
  return isPlainDropDown ? textsShownBy(el, view).join(", ") : null;
}
