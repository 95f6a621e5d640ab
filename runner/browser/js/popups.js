// What floats over the page for a moment: a menu that a gesture has opened, and a tooltip.

const MENUS = "[role=menu], [role=listbox], [popover]";
const NOTICES = "[role=tooltip], [role=alert], [role=status], [aria-live]";

const floats = (el, view) => ["absolute", "fixed"].includes(view.boxes.get(el)?.position);

// The elements with text that float, or that have a popup's role.
function floatersIn(view) {
  const isOne = ([el, box]) => box.seen && box.end > box.start && (floats(el, view) || el.matches(`${MENUS}, [role=tooltip]`));
  return [...view.boxes].filter(isOne).map(([el]) => el);
}

const openedMenus = new WeakSet();
let floatersLastSeen = null;
let floatersBeforeGesture = null;

function noteGesture(event) {
  floatersBeforeGesture = floatersLastSeen;
  if (event.type !== "pointermove") shownTooltips = new WeakMap(); // "Play" may have become "Pause"
}

function noteOpenedMenus(view) {
  floatersLastSeen = new Set(floatersIn(view));
  for (const el of floatersBeforeGesture ? floatersLastSeen : []) {
    if (!floatersBeforeGesture.has(el) && isMenu(el, view)) openedMenus.add(el);
  }
}

// A sidebar is no menu, and neither is a new row or a toast. Without a role, it hangs out of its parent.
function isMenu(el, view) {
  if (el.matches(NOTICES) || isInTooltip(el)) return false;
  if (el.matches(MENUS)) {
    const floater = ancestry(el).slice(0, 5).find((node) => floats(node, view));
    return Boolean(floater) && rectOf(floater).height < 0.9 * innerHeight;
  }
  if (view.boxes.get(el).position !== "absolute" || el.matches(ROWS) || isRepeated(el) || isControl(el, view)) return false;
  return parentOf(el) === document.body || !contains(rectOf(parentOf(el)), rectOf(el), 12);
}

const isInOpenedMenu = (el) => Boolean(closest(el, (node) => openedMenus.has(node)));

// Tooltips

// What controls have shown under the pointer since the last click or key.
let shownTooltips = new WeakMap();
let textsBeforeHover = new Map();
const knownTooltips = new WeakSet();

const isInTooltip = (el) => Boolean(closest(el, (node) => roleOf(node) === "tooltip" || knownTooltips.has(node)));

// A library may listen for clicks on the box around its tooltip, which then looks like a control.
function isTooltipText(el, view) {
  const box = view.boxes.get(el);
  if (!box || CONTROLS.has(roleOf(el)) || !view.textOf(el)) return false;
  return view.piecesBetween(box.start, box.end).every((piece) => isInTooltip(piece.el));
}

// Some libraries keep a tooltip's text in the document, and others draw it only under the pointer.
function tooltipsOf(el) {
  const described = el.getAttribute("aria-describedby")?.split(/\s+/).map((id) => byId(el, id)) ?? [];
  const kept = el.getAttributeNames().filter((key) => /^data-(.*-)?(tooltip(-content|-text)?|tip|title)$/.test(key));
  return [
    shownTooltips.get(el),
    ...described.filter((tip) => tip && roleOf(tip) === "tooltip").map((tip) => contentOf(tip)),
    ...kept.map((key) => el.getAttribute(key)),
  ];
}

// The controls that show no words, and so may have a tooltip. Those with one `look` are drawn alike.
function icons({ within }) {
  const view = new View();
  const describer = new Describer(view);
  const inScope = within ? inAnyOf(scopesOf(within, view)) : Boolean;
  const isIcon = (el) => !isField(el) && !/[\p{L}\p{N}]{2}|\p{sc=Han}/u.test(view.textOf(el)) && surfaceOf(el, view) && inScope(el);
  const all = describer.controls.filter(isIcon).slice(0, MOST_MATCHES);
  return { icons: all.map((el) => ({ ...describer.describe(el, true), look: el.innerHTML.slice(0, 600) || el.getAttribute("class") || "" })) };
}

// Notes what floats already. It is `ready` once the last tooltip has faded.
function beforeHover() {
  const view = new View();
  textsBeforeHover = new Map(floatersIn(view).map((el) => [el, view.textOf(el)]));
  return { ready: ![...textsBeforeHover.keys()].some(isInTooltip) };
}

// The text that has appeared beside a control under the pointer. From now on it names that control.
function tooltip({ ref }) {
  const el = resolve(ref);
  if (!el?.matches(":hover")) return {};
  const view = new View();
  const box = rectOf(el);
  const reach = { left: box.left - 40, right: box.right + 40, top: box.top - 40, bottom: box.bottom + 40 };
  const isNew = (tip) => textsBeforeHover.get(tip) !== view.textOf(tip) && !holds(tip, el);
  const isPlain = (tip) => !subtreeOf(tip).some((part) => CONTROLS.has(roleOf(part)));
  const tip = floatersIn(view).find((one) => isNew(one) && overlaps(rectOf(one), reach) && isPlain(one));
  const drawn = [el, parentOf(el)].flatMap((node) => ["::before", "::after"].map((pseudo) => drawnText(node, styleOf(node, pseudo))));
  const text = tip ? view.textOf(tip) : drawn.find((one) => hasWords(one));
  if (tip) knownTooltips.add(tip);
  if (text) shownTooltips.set(el, text);
  return { text };
}

const afterHover = () => ({ ready: floatersIn(new View()).every((el) => textsBeforeHover.has(el)) });

Object.assign(QUESTIONS, { icons, beforeHover, afterHover, tooltip });
