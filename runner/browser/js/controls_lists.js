// The questions about a drop-down or a group: how it opens, what it lists, and what came of a choice.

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
    const isPlain = target.localName === "select" && takesClicks(target);
    const view = isPlain ? null : new View();
    const el = target.localName === "select" ? !isPlain && replacementOf(target, view) : target;
    if (!el) return chooseNative(target, name);
    if (el.list && !el.readOnly) return { way: "suggestions", labels: [...el.list.options].map((option) => option.value) };
    if (isSlider(el)) return { way: "slider" };
    const mayBeRating = /^[\d.]+$/.test(name) && !opensPopup(el) && !isDropDown(el);
    if (mayBeRating && starsIn(el, view).length) return { way: "rating" };
    const group = isGroupOfOptions(el, view);
    const frame = group ? el : frameOf(el, view);
    const wasLeftOpen = openList?.frame === frame && view.pieces.some((piece) => holds(openList.popup, piece.el));
    const expanded = (expansionOf(el, frame) ?? String(wasLeftOpen)) === "true";
    const before = new WeakSet([...view.boxes.keys()].filter((node) => view.sees(node)));
    const leftOpen = wasLeftOpen ? [openList.popup] : [];
    openList = { el, frame, group, before, leftOpen, wasOpen: expanded || el.matches(":focus") };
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
    const search = openList.group ? null : searchFieldOf(view, membership);
    const scroller = closest(withRole.at(-1) ?? options.at(-1), (node) => holds(node, parentOf(openList.frame)) || canScroll(node));
    if (options.length || matches.length) openList.popup = popupAround(matches[0]?.option ?? withRole[0] ?? options[0]);
    if (matches.length) openList.text = textBesideList(openList.popup, view);
    return {
      name: names[index],
      matches: matches.map((match) => describeOption(match, view)),
      labels: [...new Set((withRole.length ? withRole : options).map((option) => view.textOf(option)))].filter(hasWords),
      search: search && referenceTo(search),
      scroller: scroller && !holds(scroller, parentOf(openList.frame)) ? referenceTo(scroller) : null,
    };
  },

  expansion: aboutElement((option) => ({ open: option.ariaExpanded === "true" })),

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
    if (!openList) return {};
    const { el, frame, popup } = openList;
    const focused = el.getRootNode().activeElement;
    const isInDialog = closest(el, (node) => node.matches(DIALOGS));
    // An option's checkbox may have taken the focus from the field that listens for Escape.
    if (!isInDialog && focused && isToggle(focused) && holds(popup, focused)) el.focus();
    if (!isInDialog || !focused || !holds(frame, shielded(focused))) return {};
    focused.blur();
    return { left: true };
  },
});
