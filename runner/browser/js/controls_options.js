// Tells which elements are the options of the list that a step has opened, and which has a name.

const isOption = (el) => ["option", "menuitem", "treeitem"].includes(roleOf(el)) || isToggle(el);

// The list that a step is choosing from, with the page as it was before the list opened.
let openList = null;

// The popup that holds an element: its nearest ancestor outside the page's flow.
const floatOf = remembered((el) => {
  if (!el || el === document.body) return null;
  const floats = ["absolute", "fixed"].includes(styleOf(el).position) && !holds(el, openList.el);
  return floatOf(parentOf(el)) ?? (floats ? el : null);
});

const partsWithState = (el, frame) => [el, ...subtreeOf(frame).filter(isDropDown), closest(parentOf(el), isDropDown)].filter(Boolean);
const expansionOf = (el, frame) => partsWithState(el, frame).map((part) => part.ariaExpanded).find((state) => state !== null);

function isGroupOfOptions(el, view) {
  if (isDropDown(el) || opensPopup(el) || el.ariaExpanded !== null) return false;
  if (["listbox", "radiogroup"].includes(roleOf(el))) return true;
  const isChoice = (part) => isToggle(part) || (view.sees(part) && isControl(part, view) && hasWords(view.textOf(part)));
  return subtreeOf(el).slice(1).filter(isChoice).length > 1;
}

function liesBeside(popup, frame) {
  const [a, b] = [popup.getBoundingClientRect(), frame.getBoundingClientRect()];
  return a.left < b.right && b.left < a.right && a.top < b.bottom + 40 && b.top < a.bottom + 40;
}

// The signs that an element belongs to the open list, from the surest to the weakest.
const [OWNED, NEW_OPTION, NEW_TEXT, NEARBY] = [0, 1, 2, 3];

// Returns a function that gives an element's sign, or null if it is not in the list.
function listMembership(view) {
  const { el, frame, group, before, leftOpen, wasOpen } = openList;
  if (group) return (node) => (holds(el, node) ? OWNED : null);
  const owned = [...leftOpen, ...partsWithState(el, frame).flatMap((part) => elementsNamedBy(part, "aria-controls", "aria-owns"))];
  const listAround = (node) => closest(node, (up) => up.matches(OPTION_LISTS));
  const isOtherField = (other) => isField(other) && view.sees(other) && !holds(frame, other) && !listAround(other);
  const home = closest(frame, (node) => node === document.body || !parentOf(node) || subtreeOf(parentOf(node)).some(isOtherField));
  return (node) => {
    if (owned.some((list) => holds(list, node) && !holds(list, el))) return OWNED;
    const option = closest(node, (up) => up === frame || isOption(up));
    const hasRole = Boolean(option) && option !== frame;
    if (hasRole && !before.has(node)) return NEW_OPTION;
    // The field's own box shows what is chosen, and may have the popup inside it too.
    if (holds(frame, node) && !holds(frame, floatOf(listAround(node)))) return null;
    if (!before.has(node)) return NEW_TEXT;
    if (floatOf(node)) return wasOpen && liesBeside(floatOf(node), frame) ? NEARBY : null;
    return hasRole && !isToggle(option) && holds(home, node) ? NEARBY : null;
  };
}

// The option that a piece of text belongs to: by its role, or else the row that has only that text.
function optionAround(el, view) {
  const inside = (node) => node && node !== openList.el && node !== openList.frame && node !== document.body;
  const byRole = closest(el, (node) => !inside(node) || isOption(node) || node.localName === "label" || node.ariaSelected !== null);
  if (inside(byRole)) return byRole;
  const tallest = el.getBoundingClientRect().height + 24;
  const isSame = (node) => view.textOf(node) === view.textOf(el) && hasSize(node) && node.getBoundingClientRect().height <= tallest;
  return closest(el, (node) => !inside(parentOf(node)) || !isSame(parentOf(node)));
}

// A search marks the typed part of a longer option, which is then no option of its own.
function standsApart(el, view) {
  const siblings = childrenOf(parentOf(el)).filter((node) => node !== el && hasWords(node.data ?? view.textOf(node)));
  if (siblings.some((node) => node.nodeType === Node.TEXT_NODE)) return false;
  const { display, fontSize } = styleOf(el);
  return display !== "inline" || siblings.every((node) => styleOf(node).fontSize !== fontSize || styleOf(node).display !== "inline");
}

// An element's own line of text, without a description or a list of children below it.
function ownLineOf(el, view) {
  const { fontSize } = styleOf(el);
  const isInLine = (node) =>
    node.nodeType === Node.TEXT_NODE ||
    (view.boxes.has(node) && (node.matches("b, strong, mark, em, u") || (styleOf(node).display === "inline" && styleOf(node).fontSize === fontSize)));
  return plain(tidy(childrenOf(el).filter(isInLine).map((node) => node.data ?? view.textOf(node)).join("")));
}

// The option that an element names, by its label, its whole text or a line of its own.
function optionNamedBy(el, name, view) {
  const isName = (text) => Boolean(text) && fold(text) === fold(name);
  if (isToggle(el) || roleOf(el) === "option") {
    const text = [el.ariaLabel, isToggle(el) && openList.group && namesOf(el, view).called].find(isName);
    const anchor = text && surfaceOf(el, view);
    if (anchor && (view.sees(anchor) || isToggle(el))) return { option: anchor.control ? anchor : el, anchor, text, whole: true };
  }
  const { seen, start, end } = view.boxes.get(el);
  if (!seen || start === end) return null;
  const text = end - start <= name.length + 20 ? view.textOf(el) : "";
  if (isName(text)) {
    const option = optionAround(el, view);
    const whole = isOption(option.control ?? option) && view.textOf(option) === text;
    const outermost = closest(el, (node) => node === option || view.textOf(parentOf(node)) !== text);
    return whole || standsApart(outermost, view) ? { option, anchor: el, text, whole } : null;
  }
  const line = el.firstElementChild && ownLineOf(el, view);
  return isName(line) ? { option: optionAround(el, view), anchor: el, text: line, whole: false } : null;
}

// The list's options that have a name, each with its rank. A lower rank is better.
function optionsCalled(name, view, membership) {
  const named = [...view.boxes.keys()].map((el) => optionNamedBy(el, name, view)).filter(Boolean);
  const ranked = named.flatMap(({ option, anchor, text, whole }) => {
    const sign = membership(anchor);
    const rank = [Number(!isOption(option.control ?? option)), sign, Number(!whole), Number(text !== name)].join();
    return sign === null ? [] : [{ option, anchor, rank }];
  });
  const byOption = grouped(ranked, ({ option }) => option.control ?? option);
  const distinct = [...byOption.values()].map((same) => same.reduce((best, one) => (one.rank < best.rank ? one : best)));
  return distinct.filter((one) => !distinct.some((other) => other !== one && holds(one.option, other.option)));
}

// A child stands in a later column than its parent, or below it and above the parent's next peer.
function isChildOption(option, parent, view) {
  const [own, theirs] = [view.boxes.get(option), view.boxes.get(parent)];
  if (!theirs) return true; // the list has been redrawn with the children alone
  if (own.order <= theirs.order) return false;
  const [title, ...between] = view.piecesBetween(theirs.start, own.start).filter(({ start, end }) => hasWords(view.text.slice(start, end)));
  if (!title) return true;
  const [top, box] = [title.el.getBoundingClientRect(), option.getBoundingClientRect()];
  if (box.left >= parent.getBoundingClientRect().right - 20 || box.top < top.top) return true;
  const lookOf = (el) => [styleOf(el).fontSize, styleOf(el).fontWeight, isOption(optionAround(el, view))].join();
  const indentOf = (el) => el.getBoundingClientRect().left + parseFloat(styleOf(el).paddingLeft);
  const isPeer = ({ el }) => !holds(parent, el) && lookOf(el) === lookOf(title.el) && indentOf(el) <= indentOf(title.el) + 1;
  const menuOf = (el) => closest(el, (node) => ariaRoleOf(node) === "menu");
  return menuOf(option) !== menuOf(parent) || !between.some(isPeer);
}

function isMarked(option) {
  const toggle = option.control ?? subtreeOf(option).slice(0, 8).find(isToggle);
  return toggle ? isChecked(toggle) : isOn(option.ariaSelected, option.ariaChecked);
}

function describeOption({ option, anchor }, view) {
  const isNode = roleOf(option) === "treeitem";
  const surface = !view.sees(option) || isNode || option.querySelector("ul, ol") ? anchor : option;
  const isExpander = (part) => view.sees(part) && hasSize(part, 6) && !showsWords(part, view) && styleOf(part).cursor === "pointer";
  // In a tree without roles, a node's arrow is the picture before its text.
  const hasTextAfter = (part) => view.text.slice(view.boxes.get(part).end, view.boxes.get(option).end).includes(view.textOf(anchor));
  const isBefore = (part) => hasTextAfter(part) && !subtreeOf(part).some(isToggle);
  const mayOpen = isNode ? option.ariaExpanded === "false" : !isOption(option.control ?? option) && !option.control;
  const arrow = mayOpen && subtreeOf(option).find((part) => isExpander(part) && (isNode || isBefore(part)));
  return {
    ref: referenceTo(option),
    surface: referenceTo(arrow && !openList.isLeaf ? arrow : surface),
    text: view.textOf(option),
    marked: isMarked(option),
    has_state: Boolean(option.control) || isToggle(option) || option.ariaSelected !== null,
    disabled: isDisabled(option.control ?? option) || styleOf(surface).cursor === "not-allowed",
    has_role: isOption(option),
    shows_children: isNode && option.ariaExpanded !== "false",
  };
}

function popupAround(option) {
  const around = [floatOf(option), closest(option, (node) => node.matches(OPTION_LISTS)), parentOf(option)];
  return around.find((el) => el && !holds(el, openList.el)) ?? option;
}

// The field that searches the list: one in its popup, or else the control's own input.
function searchFieldOf(view, membership) {
  const fields = [...view.boxes.keys()].filter((el) => el.matches("input, textarea") && takesText(el) && !isChoiceOnly(el) && takesInput(el));
  const isInPopup = (el) => view.sees(el) && membership(el) !== null && floatOf(el);
  return fields.find(isInPopup) ?? fields.find((el) => holds(openList.frame, el));
}
