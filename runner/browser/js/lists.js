// Lists, tables and their columns, for `items`, `column` and `shows`.
// A list is {owner, rows, marked}. A row is an array of elements, since a grid with pinned columns
// draws one row in several parts. `marked` is false for a run of like siblings with no list markup.

const TABLES = "table, [role=table], [role=grid], [role=treegrid]";
const LISTS = "ul, ol, menu, [role=list], [role=listbox], [role=menu], [role=tree], [role=tablist], [role=feed]";
const ITEMS = "li, [role=listitem], [role=option], [role=treeitem], [role^=menuitem], [role=tab]";
const CELLS = "td, th, [role=cell], [role=gridcell], [role=rowheader], [role=columnheader]";

const isTableRow = (el) => el.matches("tr, [role=row]");
const tableOf = (el) => closest(el, (node) => node.matches(TABLES));
const cellsOf = remembered((row, view) =>
  subtreeOf(row).filter((el) => el.matches(CELLS) && view.sees(el) && closest(el, isTableRow) === row),
);
const isHeading = (cell) => cell.matches("th:not([scope=row]), [role=columnheader]");
const isHeaderRow = (row, view) => parentOf(row).localName === "thead" || (cellsOf(row, view).length > 0 && cellsOf(row, view).every(isHeading));

// Whether an element itself shows a phrase. An empty phrase asks for an element with no text.
function showsPhrase(el, phrase, view) {
  const box = view.boxes.get(el);
  if (!box) return false;
  const fields = isField(el) || !view.textOf(el) ? subtreeOf(el).filter((part) => isField(part) && isSeen(part, view)) : [];
  const values = fields.filter((field) => field.type !== "password" && !CHECKABLE.has(roleOf(field))).map((field) => valueOf(field, view));
  if (!phrase) return !view.textOf(el) && !values.some(Boolean);
  if (values.some((value) => firstOccurrence(phrase, tidy(value)))) return true;
  for (const { index, 0: found } of occurrences(phrase, view.text.slice(box.start, box.end))) {
    if (sightOfText(box.start + index, box.start + index + found.length, view) === IN_SIGHT) return true;
  }
  return false;
}

const shownBy = (el, view) => (view.textOf(el) || subtreeOf(el).filter((part) => takesText(part) && part.type !== "password").map((part) => part.value).join(" "));

// A blank row is a row, unless it is only there to hold the layout.
function isShownRow(el, view) {
  if (view.textOf(el)) return true;
  return view.sees(el) && rectOf(el).height >= 8 && !el.matches("[aria-hidden=true], [role=separator], [role=presentation], hr");
}

function markedLists(view) {
  const entries = [];
  for (const [el, box] of view.boxes) {
    if (el.matches(`${TABLES}, ${LISTS}`) && box.seen) entries.push({ owner: el });
    if (isTableRow(el)) {
      const isData = !isHeaderRow(el, view) && parentOf(el).localName !== "tfoot";
      if (isData) entries.push({ owner: tableOf(el) ?? parentOf(el), el });
    } else if (el.matches(ITEMS)) {
      const up = closest(parentOf(el), (node) => node.matches(LISTS) || (node.matches(ITEMS) && roleOf(node) !== "treeitem"));
      if (!up || up.matches(LISTS)) entries.push({ owner: up ?? parentOf(el), el });
    } else if (parentOf(el)?.matches(LISTS) && view.textOf(el) && !el.matches(LISTS) && !subtreeOf(el).some((part) => part.matches(ITEMS))) {
      entries.push({ owner: parentOf(el), el });
    }
  }
  return Array.from(grouped(entries, ({ owner }) => owner), ([owner, members]) => {
    const els = members.map(({ el }) => el).filter((el) => el && isShownRow(el, view));
    return { owner, rows: [...grouped(els, (el) => el.ariaRowIndex ?? el).values()], marked: true };
  });
}

// The runs of like siblings, and the lone cards, around these elements.
function unmarkedLists(anchors, scopes, view) {
  const lists = new Map();
  const isTitle = (el) => scopes?.some((scope) => scope.titled && scope.holders.has(el));
  for (const el of new Set(anchors.flatMap(ancestry))) {
    const owner = parentOf(el);
    if (isPage(el) || !view.boxes.has(owner) || lists.has(owner) || owner.matches(LISTS)) continue;
    if (el.matches(`${CELLS}, ${ITEMS}, ${LISTS}, ${TABLES}, tr, [role=row], tbody, [role=rowgroup]`) || isTitle(el)) continue;
    const isAlike = (other) =>
      other.localName === el.localName && view.textOf(other) && !isTitle(other) &&
      (kind(other) === kind(el) || [...el.classList].some((name) => other.classList.contains(name)) ||
        (el.firstElementChild && kind(other.firstElementChild) === kind(el.firstElementChild)));
    const run = childrenOf(owner).filter((other) => view.boxes.has(other) && isAlike(other));
    const isRun = run.length > 1 && (!el.firstElementChild || run.some(isRepeated) || el.matches("p, span, label"));
    if (isRun || isCard(el) || el.matches("article, [role=article], [draggable=true]")) {
      lists.set(owner, { owner, rows: run.map((row) => [row]), marked: false });
    }
  }
  return [...lists.values()];
}

// The headings of each table. A table whose head stays in place is often two tables.
function headingsIn(tables, view) {
  const isHeader = (row) => isTableRow(row) && isHeaderRow(row, view);
  const heads = grouped([...view.boxes.keys()].filter(isHeader), tableOf);
  return tables.flatMap((table, index) => {
    const above = tables[index - 1];
    const isSplit = above && !above.rows.length && Math.abs(rectOf(above.owner).bottom - rectOf(table.owner).top) < 20;
    const rows = heads.get(table.owner) ?? (isSplit ? heads.get(above.owner) : null) ?? [];
    return rows.flatMap((row) => cellsOf(row, view)).map((heading) => ({ heading, table }));
  });
}

// The cells that stand under a heading. Geometry holds across spans, pinned columns and split tables.
function columnUnder(heading, table, view) {
  const head = rectOf(heading);
  const offset = (cell) => Math.abs(rectOf(cell).left - head.left) + Math.abs(rectOf(cell).right - head.right);
  const overlap = (cell) => Math.min(rectOf(cell).right, head.right) - Math.max(rectOf(cell).left, head.left);
  let above = [];
  const rows = table.rows.map((row) => {
    const under = row.flatMap((part) => cellsOf(part, view)).filter((cell) => overlap(cell) > Math.min(rectOf(cell).width, head.width) / 2);
    const aligned = under.filter((cell) => offset(cell) < 4);
    const spanning = above.filter((cell) => rectOf(cell).bottom > rectOf(row[0]).top + 2);
    above = aligned.length ? aligned : under.length ? under : spanning;
    return { row, cells: above };
  });
  return { ...table, rows: rows.map(({ row }) => row), cells: new Map(rows.map(({ row, cells }) => [row, cells])) };
}

// A stylesheet or a grid may draw the rows in another order than the document's.
function inReadingOrder(rows) {
  const boxes = new Map(rows.map((row) => [row, rectOf(row[0])]));
  const all = [...boxes.values()];
  const share = (side) => all.every((box) => box.width && Math.abs(box[side] - all[0][side]) < 2);
  const direction = rows.length && styleOf(rows[0][0]).direction === "rtl" ? -1 : 1;
  if (share("left")) return rows.toSorted((a, b) => boxes.get(a).top - boxes.get(b).top);
  return share("top") ? rows.toSorted((a, b) => direction * (boxes.get(a).left - boxes.get(b).left)) : rows;
}

// The lists that the expected items speak of: those that show most of them.
function likeliest(lists, items, anchors, view) {
  const holders = anchors.map((found) => new Set(found.flatMap(ancestry)));
  const scoreOf = ({ rows, cells }) => {
    const has = (row, holding) => (cells?.get(row) ?? row).some((el) => holding.has(el));
    const shown = holders.filter((holding) => rows.some((row) => has(row, holding)));
    return Math.min(shown.length, rows.filter((row) => shown.some((holding) => has(row, holding))).length);
  };
  const scores = lists.map(scoreOf);
  const top = scores.reduce((most, score) => Math.max(most, score), 0);
  let best = lists.filter((_, index) => scores[index] === top);
  const prefer = (test) => (best = best.some(test) ? best.filter(test) : best);
  const rows = new Set(best.flatMap((list) => list.rows.flat()));
  prefer((list) => !closest(list.owner, (el) => rows.has(el) && (!list.marked || el.matches(`${ITEMS}, tr, [role=row]`))));
  prefer((list) => list.marked);
  const frame = [REGIONS.nav, REGIONS.header, REGIONS.footer, "[role=tablist]"].join();
  const isContent = (list) => !closest(list.owner, (el) => el.matches(frame));
  // An empty menu must not pass for the empty list that a test expects.
  if (!items.length) return best.filter(isContent);
  prefer(isContent);
  prefer((list) => !closest(list.owner, (el) => el.inert) && !(openDialogs(view).length && isBehind(list.owner)));
  return best.map((list) => ({ ...list, score: top }));
}

// A row that spans a whole table, such as "No data" or a group's title, counts only if it is expected.
function isBanner(row, items, view) {
  const cells = isTableRow(row[0]) ? row.flatMap((part) => cellsOf(part, view)) : [];
  const spans = cells.length === 1 && (cells[0].colSpan > 1 || cells[0].ariaColSpan > 1);
  return spans && !items.some((item) => showsPhrase(cells[0], item, view));
}

// For `items`, the lists that may be meant. With `cell`, each row in scope is reported as a list of one.
function lists({ within, column, items, cell, covered }) {
  const view = new View();
  const scopes = within ? scopesOf(within, view) : null;
  if (scopes && !scopes.length) return { scoped: false };
  const anchors = items.map((item) => Array.from(occurrences(item, view.text), (hit) => view.around(hit.index, hit.index + hit[0].length)));
  let found = markedLists(view);
  let columns = [];
  if (column) {
    const headings = headingsIn(found.filter(({ owner }) => owner.matches(TABLES)), view);
    const isCalled = (el) => [...namesOf(el, view).own, ...subtreeOf(el).map((part) => view.textOf(part))].some((name) => fold(name) === fold(column));
    const named = headings.filter(({ heading }) => isCalled(heading));
    const hasBody = ({ heading, table }) => table.rows.length || !named.some((other) => other.heading === heading && other.table !== table);
    columns = headings.map(({ heading }) => view.textOf(heading)).filter(Boolean);
    found = named.filter(hasBody).map(({ heading, table }) => columnUnder(heading, table, view));
    if (found.length) columns = [];
  } else {
    found.push(...unmarkedLists(anchors.flat(), scopes, view));
  }
  if (cell) {
    const rowsIn = (some) => {
      const inScope = inAnyOf(some);
      return found.flatMap((list) => list.rows.filter((row) => row.some(inScope)).map((row) => ({ ...list, rows: [row] })));
    };
    const exact = rowsIn(scopes.filter((scope) => scope.exact));
    found = (exact.length ? exact : rowsIn(scopes)).slice(0, 10);
  } else {
    found = likeliest(scopes ? listsWithin(found, scopes) : found, items, anchors, view);
  }
  const describer = new Describer(view);
  const described = found.slice(0, 50).map(({ owner, rows, cells, score }) => {
    const isShown = (row) => !isBanner(row, items, view) && row.some((el) => sightOfElement(el, view) !== LOST);
    const shown = inReadingOrder(rows.filter(isShown));
    const partsOfRow = (row) => cells?.get(row) ?? row;
    const fits = (row, item) => (item ? partsOfRow(row).some((el) => showsPhrase(el, item, view)) : partsOfRow(row).every((el) => showsPhrase(el, "", view)));
    return {
      title: cell ? describer.firstWordsOf(rows[0][0]) : describer.titleOf(owner) || describer.placeOf(owner).section,
      count: shown.length,
      texts: shown.slice(0, items.length + 20).map((row) => partsOfRow(row).map((el) => shownBy(el, view)).join(" ").slice(0, 5000)),
      fits: shown.slice(0, items.length).map((row, index) => !covered && fits(row, items[index])),
      score: score ?? 0,
    };
  });
  return { scoped: true, lists: described, columns };
}

// The lists inside the scopes. A heading with no container around it owns only some of its siblings.
function listsWithin(all, scopes) {
  const exact = scopes.filter((scope) => scope.exact);
  const within = (some) => {
    const roots = new Set(some.flatMap((scope) => scope.roots));
    const runs = new Set(some.filter((scope) => scope.roots.length > 1).flatMap((scope) => scope.roots));
    return all.flatMap((list) => {
      if (closest(list.owner, (el) => roots.has(el))) return [list];
      const rows = list.rows.filter((row) => runs.has(row[0]));
      return rows.length ? [{ ...list, rows }] : [];
    });
  };
  return within(exact).length ? within(exact) : within(scopes);
}

function shows({ ref, phrase }) {
  const [el, view] = [resolve(ref), new View()];
  return el ? { found: showsPhrase(el, phrase, view), text: shownBy(el, view).slice(0, 20000) } : {};
}

Object.assign(QUESTIONS, { lists, shows });
