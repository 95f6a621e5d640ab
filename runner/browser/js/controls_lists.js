// Finds the options of a drop-down or a group, and tells what came of choosing one.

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

// Returns a function that says how surely an element is in the list, from 0 to 3, or null if it is not.
function listMembership(view) {
  const { el, frame, group, before, wasOpen } = openList;
  if (group) return (node) => (holds(el, node) ? 0 : null);
  const owned = partsWithState(el, frame).flatMap((part) => elementsNamedBy(part, "aria-controls", "aria-owns"));
  const hasOtherField = (root) => subtreeOf(root).some((other) => isField(other) && view.sees(other) && !holds(frame, other) && !closest(other, (up) => up.matches(OPTION_LISTS)));
  const home = closest(frame, (node) => node === document.body || !parentOf(node) || hasOtherField(parentOf(node)));
  return (node) => {
    const option = closest(node, (up) => up === frame || isOption(up));
    const hasRole = Boolean(option) && option !== frame;
    if (owned.some((list) => holds(list, node) && !holds(list, el))) return 0;
    if (holds(frame, node) && !(hasRole && !before.has(node)) && !closest(node, (up) => up.matches(OPTION_LISTS) && holds(frame, floatOf(up)))) return null;
    if (!before.has(node)) return hasRole ? 1 : 2;
    if (floatOf(node)) return wasOpen && liesBeside(floatOf(node), frame) ? 3 : null;
    return hasRole && !isToggle(option) && holds(home, node) ? 3 : null;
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

function optionsCalled(name, view, membership) {
  const wanted = fold(name);
  const found = new Map();
  const note = (option, anchor, whole, text) => {
    const standing = membership(anchor);
    const rank = [Number(!isOption(option.control ?? option)), standing, Number(!whole), Number(text !== name)].join();
    if (standing !== null && !(found.get(option)?.rank <= rank)) found.set(option, { option, anchor, rank });
  };
  for (const [el, box] of view.boxes) {
    if (isToggle(el) || roleOf(el) === "option") {
      const label = [el.ariaLabel, ...(isToggle(el) && openList.group ? [namesOf(el, view).called] : [])].find((text) => text && fold(text) === wanted);
      const surface = label && surfaceOf(el, view);
      if (surface && (view.sees(surface) || isToggle(el))) note(surface.control ? surface : el, surface, true, label);
    }
    if (!box.seen || box.end === box.start) continue;
    const text = box.end - box.start <= name.length + 20 ? view.textOf(el) : "";
    if (text && fold(text) === wanted) {
      const option = optionAround(el, view);
      const isWhole = isOption(option.control ?? option) && view.textOf(option) === text;
      const apart = closest(el, (node) => node === option || view.textOf(parentOf(node)) !== text);
      if (isWhole || standsApart(apart, view)) note(option, el, isWhole, text);
    } else if (el.firstElementChild) {
      // Its own text, above a description or a list of children.
      const own = childrenOf(el).filter((node) => node.data ?? (view.boxes.has(node) && styleOf(node).display === "inline" && styleOf(node).fontSize === box.style.fontSize));
      const line = plain(tidy(own.map((node) => node.data ?? view.textOf(node)).join("")));
      const isLine = childrenOf(el).every((node) => own.includes(node) || !node.matches?.("b, strong, mark, em, u"));
      if (line && isLine && fold(line) === wanted) note(closest(el, (node) => node === parentOf(parentOf(el)) || isOption(node)) === el ? el : optionAround(el, view), el, false, line);
    }
  }
  const stateOfOption = ({ option }) => option.control ?? option;
  const distinct = [...grouped([...found.values()], stateOfOption).values()].map((same) => same.sort((a, b) => a.rank.localeCompare(b.rank))[0]);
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
  const isExpander = (part) => view.sees(part) && hasSize(part, 6) && !hasWords(view.textOf(part)) && styleOf(part).cursor === "pointer";
  const arrow = isNode && option.ariaExpanded === "false" && subtreeOf(option).find(isExpander);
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

// What the page says outside the control and its list.
function textBesideList(popup, view) {
  const pieces = view.pieces.filter(({ el }) => !holds(popup, el) && !holds(openList.frame, el));
  return pieces.map(({ start, end }) => view.text.slice(start, end)).join("").replace(/\s/g, "");
}

const textsHeldBy = (el, view) => [el.localName === "input" ? el.value : "", ...textsShownBy(el, view)].filter(Boolean);

function chooseNative(select, name) {
  const all = [...select.options];
  const paths = (option) => [option.label, `${option.parentElement.label} / ${option.label}`];
  const exact = all.filter((option) => option.label.trim() === name);
  const same = exact.length ? exact : all.filter((option) => paths(option).some((path) => fold(path) === fold(name)));
  const option = !isDisabled(select) && same.find((one) => !one.matches(":disabled"));
  if (option) {
    beginEntry(select);
    if (select.multiple) option.selected = true;
    else select.selectedIndex = option.index;
    announceChange(select);
  }
  return { way: "native", chosen: option ? option.label : null, labels: all.map((one) => one.label) };
}

Object.assign(QUESTIONS, {
  // A native drop-down's list is not part of the page, so its option is chosen here and now. For
  // any other control, this notes what the page shows before the list opens.
  choose: aboutElement((target, { name, patient }) => {
    if (patient && awaitsHandler(target)) return { early: true };
    const isPlain = target.localName === "select" && hasSize(target, 12) && styleOf(target).visibility === "visible";
    const view = isPlain ? null : new View();
    const el = target.localName === "select" ? !isPlain && replacementOf(target, view) : target;
    if (!el) return chooseNative(target, name);
    if (el.list && !el.readOnly) return { way: "suggestions", labels: [...el.list.options].map((option) => option.value) };
    if (isSlider(el)) return { way: "slider" };
    const mayBeRating = /^[\d.]+$/.test(name) && !opensPopup(el) && !isDropDown(el);
    if (mayBeRating && starsIn(el, view).length) return { way: "rating" };
    const group = isGroupOfOptions(el, view);
    const frame = group ? el : frameOf(el, view);
    const expanded = expansionOf(el, frame) === "true";
    const before = new WeakSet([...view.boxes.keys()].filter((node) => view.sees(node)));
    openList = { el, frame, group, before, wasOpen: expanded || el.matches(":focus") };
    const { left, top, width, height } = el.getBoundingClientRect();
    const isExposed = view.sees(el) && hasSize(el, 12) && hitAt(left + width / 2, top + height / 2) === el;
    return {
      way: group ? "group" : "popup",
      opener: group || expanded ? null : referenceTo(isExposed ? el : frame),
      is_field: isField(el),
      shown: group ? [] : textsHeldBy(el, view),
      chips: group || !isField(el) ? [] : textsShownBy(el, view),
    };
  }),

  // The options that have the first of `names` that any has. On a path, they come `after` their parent.
  options({ names, after, leaf }) {
    if (!openList) return {};
    const view = new View();
    const membership = listMembership(view);
    const isChild = ({ option }) => !after || isChildOption(option, resolve(after), view);
    const found = names.map((name) => optionsCalled(name, view, membership).filter(isChild));
    const index = found.findIndex((some) => some.length);
    const [best] = (found[index] ?? []).map(({ rank }) => rank).sort();
    const matches = (found[index] ?? []).filter(({ rank }) => rank === best).slice(0, after ? 1 : 6);
    openList.isLeaf = leaf && index === 0;

    const listed = view.pieces.filter(({ el, node }) => node && membership(el) !== null).slice(0, 500);
    const options = [...new Set(listed.map(({ el }) => optionAround(el, view)))];
    const withRole = options.filter((option) => isOption(option.control ?? option));
    const isSearch = (el) => el.matches("input, textarea") && takesText(el) && !isChoiceOnly(el) && takesInput(el);
    const inPopup = (el) => view.sees(el) && membership(el) !== null && floatOf(el);
    const search = openList.group ? null : [...view.boxes.keys()].filter(isSearch).sort((a, b) => Boolean(inPopup(b)) - Boolean(inPopup(a))).find((el) => inPopup(el) || holds(openList.frame, el));
    const scroller = options.length ? closest(withRole.at(-1) ?? options.at(-1), (node) => node === document.body || canScroll(node)) : null;
    if (options.length || matches.length) openList.popup = popupAround(matches[0]?.option ?? withRole[0] ?? options[0]);
    if (matches.length) openList.text = textBesideList(openList.popup, view);
    return {
      name: names[index],
      matches: matches.map((match) => describeOption(match, view)),
      labels: [...new Set((withRole.length ? withRole : options).map((option) => view.textOf(option)))].filter(hasWords),
      search: search && referenceTo(search),
      scroller: scroller && scroller !== document.body && !holds(scroller, openList.frame.parentElement) ? referenceTo(scroller) : null,
    };
  },

  // The control and its list, after a click on the option `ref`.
  chosen({ ref }) {
    if (!openList?.el.isConnected) return {};
    const { el, frame, popup, group } = openList;
    const [view, option] = [new View(), resolve(ref)];
    const isShown = (node) => Boolean(node?.isConnected) && view.pieces.some((piece) => holds(node, piece.el));
    const isButton = (node) => roleOf(node) === "button" && view.sees(node) && hasWords(view.textOf(node)) && !closest(node, isOption);
    const open = !group && isShown(popup);
    return {
      shown: group ? [] : textsHeldBy(el, view),
      option_gone: !option,
      marked: Boolean(option) && isMarked(option),
      multiple: open && subtreeOf(popup).slice(0, 60).some((node) => node.ariaMultiSelectable === "true" || node.type === "checkbox"),
      open,
      floats: open && Boolean(floatOf(popup)),
      has_buttons: open && subtreeOf(popup).some(isButton),
      expanded: { true: true, false: false }[expansionOf(el, frame)],
      invalid: isOn(el.ariaInvalid),
      page_changed: textBesideList(popup, view) !== openList.text,
    };
  },

  // In a dialog, Escape might close that too, so the list is closed by taking the focus from it.
  leaveList() {
    const { el, frame } = openList ?? {};
    const focused = el?.getRootNode().activeElement;
    if (!focused || !holds(frame, shielded(focused)) || !closest(el, (node) => node.matches(DIALOGS))) return {};
    focused.blur();
    return { left: true };
  },
});
