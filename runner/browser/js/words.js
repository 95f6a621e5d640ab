// Which elements answer to a target's words, and how well.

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
    found.push(ownerOf(anchor, view));
  }
  return found;
}

function ownerOf(anchor, view) {
  const control = closest(anchor, (el) => isControl(el, view) || controlOf(el));
  if (!control || isField(control)) return anchor;
  // What only listens may do so for all that is in it, so the pointer must go to the text itself.
  const onlyListens = !CONTROLS.has(roleOf(control)) && styleOf(control).cursor === "auto" && !control.draggable;
  return controlOf(control) ?? (onlyListens && view.textOf(control) !== view.textOf(anchor) ? anchor : control);
}

// Whether a text fits words in which `*` stands for anything. Two in a row stand for themselves.
function wildcardFor(words) {
  const parts = plain(tidy(words)).toLowerCase().split(/(?<!\*)\*(?!\*)/);
  if (parts.length < 2 || !hasWords(parts.join(""))) return null;
  const [first, last] = [parts[0], parts.at(-1)];
  const fits = (text) => {
    let at = text.startsWith(first) ? first.length : Infinity;
    for (const part of parts.slice(1, -1)) at = text.includes(part, at) ? text.indexOf(part, at) + part.length : Infinity;
    return at <= text.length - last.length && text.endsWith(last);
  };
  return (text) => fits(fold(text)) || fits(plain(tidy(text)).toLowerCase());
}

// As `byText`, for words with a `*`, which never reaches from one block of text into the next.
function byWildText(fits, view) {
  const found = new Set();
  for (let el of new Set(view.pieces.map((piece) => piece.el))) {
    const isInLine = () => PHRASING.has(el.localName) || view.boxes.get(el).style.display.startsWith("inline");
    while (!fits(view.textOf(el)) && isInLine() && view.textOf(parentOf(el)).length <= 300) el = parentOf(el);
    if (fits(view.textOf(el))) found.add(el);
  }
  return [...found].map((anchor) => ownerOf(anchor, view));
}

// "Click Alice" means her name, and not the checkbox, bin or menu button beside it.
function answersToCaption(el, reading, wants, view) {
  if (wants !== "any" || reading.roles.includes(roleOf(el).replace(/^text$/, "button"))) return true;
  if (opensPopup(el) && reading.roles.includes("listbox")) return true;
  const belongsToRow = el.closest(ROWS) && namesOf(el, view).own.length;
  return !belongsToRow && ["textbox", "combobox", "switch"].includes(roleOf(el));
}

const PRESSED = ["button", "link", "tab", "menuitem", "option", "treeitem"];

// Whether a role word is right for an element. Plain markup is what it is used as.
function hasRole(el, roles, controls) {
  if (roles.includes(roleOf(el)) || roles.includes(structureOf(el))) return true;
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

// Whether the words name an icon by its id or class. One with a label answers only to "icon".
function isIconCalled(el, reading, view) {
  if (isField(el)) return false;
  const name = fold(reading.name);
  if (!hasWords(namesOf(el, view).own.join(""))) {
    const pointed = reading.roles.length || name.includes(" "); // one bare word could be anything
    return pointed && isCalledInCode([el, ...partsOf(el)], name);
  }
  const parts = () => (hasWords(view.textOf(el)) ? partsOf(el).filter((part) => !view.textOf(part)) : [el, ...partsOf(el)]);
  return reading.roles.includes("image") && isCalledInCode(parts(), name);
}

// `matches` ranks each element as [how it matches, whether its role is off, which reading].
// `notes` has what Python must know of an element beyond its description.
function byWords(readings, search) {
  const literal = rankByWords(readings, search, false);
  if (!search.wild || !readings.some((reading) => wildcardFor(reading.name))) return literal;
  // The `*` is the page's own if the page shows it, or if it marks a required field.
  const isStarred = (el) => {
    const { start, end } = search.view.boxes.get(el) ?? { start: 0, end: 0 };
    return [search.view.text.slice(start, end), ...namesOf(el, search.view).own].some((text) => text.includes("*"));
  };
  const isLiteral = ([el, rank]) => rank[0] === BY_PROXY || isField(el) || isStarred(el);
  return [...literal.matches].some(isLiteral) ? literal : rankByWords(readings, search, true);
}

function rankByWords(readings, { wants, exact, acting, leadIns, inside, controls, view }, wild) {
  const [matches, notes] = [new Map(), new Map()];
  const needsField = !["any", "file"].includes(wants);
  const fitsVerb = needsField && wants !== "field" ? (el) => suits(el, wants) : USABLE[wants];
  const note = (part, match, reading) => {
    if (acting && isTooltipText(part, view)) return; // it names a control, and is none
    const worded = needsField && reading.name ? compoundOf(part, reading.name) : part;
    const el = fitsVerb(worded) ? worded : needsField && inside.has(worded) && fieldOf(worded, wants, view);
    if (!el || !inside.has(el)) return;
    const isProxy = !fitsVerb(worded) && (el !== worded || controls.has(el) || roleOf(el) !== "text");
    // A group of boxes or stars has no role that a person would know.
    const isGroup = isProxy && !CONTROLS.has(roleOf(el));
    const fitsRole = isGroup ? reading.roles.some((role) => CONTROLS.has(role)) : hasRole(el, reading.roles, controls);
    const off = reading.roles.length && !fitsRole ? 1 : 0;
    if (off && (exact || !passesFor(el, reading.roles, wants, controls))) return;
    const rank = [isProxy ? BY_PROXY : match, off, readings.indexOf(reading)];
    if (matches.get(el)?.join() <= rank.join()) return;
    matches.set(el, rank);
    notes.set(el, {
      ...(isProxy && { control: true }),
      ...(isGroup && reading.name && { name: labelsOf(el).map((label) => label && plain(tidy(label))).find(Boolean) ?? reading.name }),
      ...(wild && { pattern: reading.name }),
    });
  };
  const labelled = (el) => el.ariaLabel || ["aria-labelledby", "alt", "title"].some((key) => el.hasAttribute(key));
  const mayAnswer = (el) => controls.has(el) || labelled(el);
  const named = readings.length ? [...inside].filter(mayAnswer).map((el) => [el, namesOf(el, view)]) : [];
  for (const reading of readings) {
    const name = fold(reading.name);
    if (!name) {
      // An element that has the words as its name beats reading them as a role.
      if ([...matches.values()].some((rank) => rank[2] === 0)) continue;
      for (const el of inside) if (isA(el, reading.roles) && USABLE[wants](el)) note(el, BY_HINT, reading);
      continue;
    }
    const fits = wild ? wildcardFor(reading.name) : (other) => fold(other) === name;
    if (!fits) continue;
    for (const [el, { own, loose, beside }] of named) {
      const isHinted = () => loose.some(fits) || (beside.some(fits) && answersToCaption(el, reading, wants, view) && fitsVerb(el));
      if (own.some(fits)) note(el, controls.has(el) ? BY_NAME : BY_TEXT, reading);
      else if (isHinted()) note(el, controls.has(el) ? BY_HINT : BY_TEXT, reading);
      else if (controls.has(el) && isIconCalled(el, reading, view)) note(el, BY_HINT, reading);
    }
    for (const el of wild ? byWildText(fits, view) : byText(reading.name, view)) {
      note(el, controls.has(el) ? BY_HINT : BY_TEXT, reading);
      // "the Apollo row": the container of the text, where the role asks for one.
      const around = reading.roles.length && closest(el, (node) => hasRole(node, reading.roles, controls));
      if (around && !CONTROLS.has(roleOf(around))) note(around, BY_HINT, reading);
    }
  }
  // A spoken name is costly to work out, and seldom differs from all the others.
  for (const reading of matches.size || wild ? [] : readings.filter(({ name }) => name)) {
    const spoken = [reading.name, ...leadIns.map((leadIn) => `${leadIn} ${reading.name}`)].map(fold);
    for (const [el] of named) {
      if (CONTROLS.has(roleOf(el)) && spoken.includes(fold(spokenNameOf(el)))) note(el, BY_HINT, reading);
    }
  }
  if (needsField) mergeParts(matches);
  mergeReplacedSelects(matches, view);
  return { matches, notes };
}

// The boxes of a code, or the stars of a rating, share one caption. The whole control is meant.
function mergeParts(matches) {
  const groupOf = (el) => closest(parentOf(el), (up) => matches.get(up)?.[0] === BY_PROXY);
  for (const [whole, parts] of grouped([...matches.keys()], groupOf)) {
    const isOneNamed = parts.length === 1 && matches.get(parts[0])[0] === BY_NAME;
    if (whole && !isOneNamed) parts.forEach((part) => matches.delete(part));
  }
}

// A hidden <select> and the drop-down that a script draws for it are one control.
function mergeReplacedSelects(matches, view) {
  const isHidden = (el) => el.localName === "select" && !(view.sees(el) && hasSize(el));
  for (const select of [...matches.keys()].filter(isHidden)) {
    const twins = [...matches.keys()].filter((el) => el !== select && matches.get(el).join() === matches.get(select).join());
    const sharesLabel = (el) => isDropDown(el) && labelElementsOf(el).some((label) => labelElementsOf(select).includes(label));
    const replacement = replacementOf(select, view);
    if (replacement) twins.filter((el) => holds(replacement, parentOf(el))).forEach((el) => matches.delete(el));
    else if (twins.some(sharesLabel)) matches.delete(select);
  }
}
