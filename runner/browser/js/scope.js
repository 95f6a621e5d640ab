// `in`: the nearest row, item, card, form, section or dialog that has a text or name.

const ROWS = "tr, li, [role=row], [role=listitem], [role=treeitem], [role=option]";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
const SECTIONS = `${DIALOGS}, article, form, section, fieldset, details, nav, aside, figure, table,
  [role=article], [role=form], [role=region], [role=group], [role=radiogroup], [role=tabpanel],
  [role=menu], [role=navigation], [role=toolbar], [role=alert], [role=status], [role=search]`;
const CARD_CLASS = /(^|[\s_-]|Mui)(card|item|row|panel|tile|modal|dialog|column)(\s|$|[-_]root|__?[a-z]*\d)/i;

const isPage = (el) => !el || el === document.body || el.matches("main, [role=main]");
const rankOf = (el) => (roleOf(el) === "heading" ? Number(el.ariaLevel ?? el.localName[1]) || 2 : 0);

const kind = (el) => `${shielded(el)?.localName}.${shielded(el)?.classList[0] ?? ""}`;

// One of a run of like siblings, which is how a list without list markup looks.
function isRepeated(el) {
  if (el.matches("td, th, tbody, thead, p, span, label") || !el.firstElementChild) return false;
  const alike = (other) =>
    other && kind(other) === kind(el) && kind(shielded(other).firstElementChild) === kind(el.firstElementChild);
  return Boolean(alike(el.previousElementSibling) || alike(el.nextElementSibling));
}

const isBusy = (el) => el.querySelector?.("a, button, input") && /\p{L}/u.test(el.firstChild.data ?? "");
const busyChildren = remembered((parent) => grouped(childrenOf(parent).filter(isBusy), kind));

// Bare text among several like siblings that have controls.
function hasTwins(el) {
  if (el.localName !== "div" || !el.parentElement) return false;
  const busy = busyChildren(parentOf(el)).get(kind(el))?.length ?? 0;
  return busy - (isBusy(el) ? 1 : 0) >= (el.classList.length ? 1 : 2);
}

const isCard = (el) => CARD_CLASS.test(el.getAttribute("class") ?? "") || isRepeated(el);

function hasMoreThan(el, anchor, view) {
  if (el === anchor) return false;
  const more = view.textOf(el).length > view.textOf(anchor).length;
  return more || [...el.querySelectorAll("a, button, input, select, textarea")].some((c) => !holds(c, anchor));
}

// The smallest elements whose visible text holds the phrase, and containers that it names.
function anchorsOf(phrase, view) {
  const anchors = Array.from(occurrences(phrase, view.text), (hit) => view.around(hit.index, hit.index + hit[0].length));
  const named = [];
  for (const [el, box] of view.boxes) {
    if (!box.seen) continue;
    const value = el.localName === "input" && takesText(el) && el.closest(ROWS) ? el.value : "";
    const labelled = el.ariaLabel || el.hasAttribute("aria-labelledby");
    const names = labelled && !CONTROLS.has(roleOf(el)) ? labelsOf(el) : [value];
    if (names.some((name) => name && firstOccurrence(phrase, tidy(name)))) named.push(el);
  }
  return { written: [...new Set(anchors)].filter(Boolean), named };
}

// For each element, how many headings of this rank or a higher one it holds.
const headingCounts = remembered((rank, view) => {
  const counts = new Map();
  for (const heading of view.boxes.keys()) {
    if (!rankOf(heading) || rankOf(heading) > rank) continue;
    for (const el of ancestry(heading)) counts.set(el, (counts.get(el) ?? 0) + 1);
  }
  return counts;
});

// A heading owns what follows it, up to the next heading of its rank.
function ownedBy(heading, view) {
  const counts = headingCounts(rankOf(heading), view);
  const hasRival = (el) => (counts.get(el) ?? 0) > (holds(el, heading) ? 1 : 0);
  let el = heading;
  while (el !== document.body && !hasRival(parentOf(el))) {
    el = parentOf(el);
    const unit = el.matches(SECTIONS) || el.matches(ROWS) || isCard(el);
    if ((unit && hasMoreThan(el, heading, view)) || isPage(el)) return [el];
  }
  if (hasMoreThan(el, heading, view) && !el.matches("header")) return [el];
  const run = [el];
  while ((el = shielded(el.nextElementSibling)) && !hasRival(el)) run.push(el);
  return run;
}

// `titled`: the phrase is the scope's own title, so all rows in it belong to it.
function scopeAround(anchor, exact, view) {
  const heading = closest(anchor, rankOf);
  if (heading) return { roots: ownedBy(heading, view), titled: true };
  const title = closest(anchor, (el) => el.matches("legend, caption, summary, figcaption"));
  if (title) return { roots: [parentOf(title)], titled: true };
  const unit = closest(anchor, (el) => isPage(el) || el.matches(ROWS) || el.matches(SECTIONS));
  const isRow = !isPage(unit) && unit.matches(ROWS);
  if (isRow) return { roots: [unit], titled: false };
  const field = controlOf(anchor.closest("label") ?? anchor);
  const group = field && !CHECKABLE.has(roleOf(field)) && closest(anchor, (el) => el === unit || holds(el, field));
  if (group && !isPage(group)) return { roots: [group], titled: true };
  // An item that has lost all but its title is still an item, and not the list's title.
  const isItem = (el) => isRepeated(el) || (isCard(el) && hasMoreThan(el, anchor, view)) || hasTwins(el);
  const card = closest(anchor, (el) => el === unit || isItem(el));
  if (!isPage(card)) {
    return { roots: [card], titled: exact && view.textOf(card).startsWith(view.textOf(anchor)) };
  }
  const parent = closest(anchor, (el) => isPage(el) || hasMoreThan(el, anchor, view));
  return { roots: [isPage(parent) ? anchor : parent], titled: false };
}

// `readings` are those of the step's `in`, the literal one first. Text on the page comes before a
// role word, unless that has an article and the text is only a part of something: "Open the dialog".
function scopesOf(readings, view) {
  const literal = scopesWith(readings[0].name, view);
  if (readings.length === 1 || literal.some((scope) => scope.exact)) return literal;
  for (const { name, roles } of readings.slice(1)) {
    if (literal.length && (name || !readings[0].name.includes(" "))) continue;
    const scopes = name ? scopesCalled(name, roles, view) : scopesByRole(roles, view);
    if (scopes.length) return scopes;
  }
  return literal;
}

const isContainer = (el, roles) => isA(el, roles) && (!CONTROLS.has(roleOf(el)) || roleOf(el) === "listbox");
const wholeOf = (el) => ({ roots: [el], titled: true, exact: true, anchor: el, holders: new Set() });

// "the dialog". One that another covers does not count.
function scopesByRole(roles, view) {
  const all = [...view.boxes.keys()].filter((el) => view.sees(el) && isContainer(el, roles) && hasSize(el));
  const front = all.length > 1 && all.length < 10 ? all.filter((el) => !isBehind(el)) : all;
  return (front.length ? front : all).map(wholeOf);
}

// "the Alice row". Once a word of the phrase is left out, the rest must be a whole title.
function scopesCalled(name, roles, view) {
  const titled = scopesWith(name, view).filter((scope) => scope.exact);
  if (!roles.length || roles.includes("article")) return titled;
  const containerOf = (scope) => {
    const near = () => scope.roots.flatMap(subtreeOf).filter((el) => isContainer(el, roles));
    const around = closest(scope.anchor, (el) => isContainer(el, roles));
    if (around) return around === scope.roots[0] ? [scope] : [wholeOf(around)];
    return scope.titled ? near().map(wholeOf) : roles.includes("row") ? [scope] : [];
  };
  return titled.flatMap(containerOf);
}

// A row's open menu is often drawn at the end of the page, and still belongs to the row.
function withTheirMenus(scopes, view) {
  const inScope = inAnyOf(scopes);
  const menus = [...view.boxes.keys()].flatMap((el) => {
    const refer = (key) => el.getAttribute(key)?.split(/\s+/).map((id) => byId(el, id)).filter(Boolean) ?? [];
    if (el.ariaExpanded === "true" && inScope(el)) return [...refer("aria-controls"), ...refer("aria-owns")];
    return roleOf(el) === "menu" && refer("aria-labelledby").some((button) => opensPopup(button) && inScope(button)) ? [el] : [];
  });
  return [...scopes, ...menus.filter((menu) => !inScope(menu)).map(wholeOf)];
}

function scopesWith(phrase, view) {
  const { written, named } = anchorsOf(phrase, view);
  const scopes = [
    ...written.map((anchor) => {
      const exact = fold(view.textOf(anchor)) === fold(phrase);
      return { ...scopeAround(anchor, exact, view), anchor, exact };
    }),
    ...named.map((anchor) => ({
      roots: [anchor.localName === "input" ? shielded(anchor.closest(ROWS)) : anchor], titled: true, anchor,
      exact: [anchor.value, ...labelsOf(anchor)].some((name) => name && fold(`${name}`) === fold(phrase)),
    })),
  ];
  // The row "Ann" outranks the row "Ann Lee" in the same list.
  const lists = new Set(scopes.filter((s) => s.exact).map((s) => parentOf(s.roots[0])));
  const kept = scopes.filter((scope) => scope.exact || !lists.has(parentOf(scope.roots[0])));
  // The matches of one container make one scope. `holders` are the elements around those matches.
  return [...grouped(kept, (scope) => scope.roots[0]).values()].flatMap((same) =>
    Array.from(grouped(same, (scope) => `${scope.titled} ${scope.exact} ${scope.roots.length}`).values(), (group) => ({
      ...group[0],
      holders: new Set(group.flatMap((scope) => ancestry(scope.anchor))),
    })),
  );
}

// A toast that mentions Alice must not bring Bob's row into scope.
function isStranger(el, scope) {
  if (scope.titled || scope.holders.has(el)) return false;
  if (scope.roots[0].matches(ROWS)) return el.matches("tr, [role=row], [role=treeitem]");
  return el.matches(ROWS) || el.matches("article");
}

// A test of whether an element is in any of these scopes.
function inAnyOf(scopes) {
  const byRoot = grouped(scopes.flatMap((scope) => scope.roots.map((root) => ({ root, scope }))), ({ root }) => root);
  const reaches = (el, { root, scope }) => closest(el, (node) => node === root || isStranger(node, scope)) === root;
  return (el) => Boolean(closest(el, (node) => byRoot.get(node)?.some((entry) => reaches(el, entry))));
}

// A scope's text, and a function from a place in it to that place in the view's text.
function textIn(scope, view) {
  const boxes = scope.roots.map((root) => view.boxes.get(root)).filter(Boolean);
  if (!boxes.length) return { text: "" };
  let [text, from] = ["", boxes[0].start];
  const shifts = [[0, from]];
  for (const el of scope.titled ? [] : allIn(scope.roots[0], "*")) {
    const box = view.boxes.get(el);
    if (box && box.start >= from && isStranger(el, scope)) {
      text += view.text.slice(from, box.start);
      from = box.end;
      shifts.push([text.length, from - text.length]);
    }
  }
  const inView = (index) => index + shifts.findLast(([start]) => start <= index)[1];
  return { text: text + view.text.slice(from, boxes.at(-1).end), inView };
}
