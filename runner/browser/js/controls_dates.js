// Reads dates as people write them, and the calendar that a date picker opens.

const localesOf = (el) =>
  [closest(el, (node) => node.lang)?.lang, navigator.language, "en"].filter((tag) => /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2})?$/i.test(tag ?? ""));

// The first month that a text names, from 1 to 12, or 0.
function monthIn(text, el) {
  const numbered = /(\d{1,2}) ?[月월]/.exec(text);
  if (numbered) return Number(numbered[1]);
  const words = text.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? [];
  for (const month of ["long", "short"]) {
    for (const locale of localesOf(el)) {
      const format = new Intl.DateTimeFormat(locale, { month, calendar: "gregory" });
      const names = Array.from({ length: 12 }, (_, index) => format.format(new Date(2000, index)).toLowerCase().replace(".", ""));
      const named = words.find((word) => names.includes(word));
      if (named) return names.indexOf(named) + 1;
    }
  }
  return 0;
}

// A date as `2027-05-04`, or null. Whether day or month comes first is told by the field or the locale.
function isoDateOf(text, el) {
  const numbers = text.match(/\d+/g) ?? [];
  const year = numbers.find((number) => number.length === 4);
  const rest = numbers.filter((number) => number !== year).map(Number);
  const format = new Intl.DateTimeFormat(el.type === "date" ? navigator.language : localesOf(el)[0]);
  const pattern = /dd.*mm|mm.*dd/i.exec(el.placeholder ?? "")?.[0] ?? format.formatToParts().find(({ type }) => /day|month/.test(type)).type;
  const dayFirst = numbers[0] !== year && (rest[0] > 12 || (/^d/i.test(pattern) && rest[1] <= 12));
  const [month, day] = rest.length === 1 ? [monthIn(text, el), rest[0]] : dayFirst ? rest.toReversed() : rest;
  const date = new Date(Date.UTC(year, month - 1, day));
  return rest.length <= 2 && date.getUTCMonth() === month - 1 ? date.toISOString().slice(0, 10) : null;
}

// The days of the first month in a popup: the first run of numbers from 1 to at least 28.
function daysIn(pieces, view) {
  let days = [];
  for (const piece of pieces) {
    const text = plain(view.text.slice(piece.start, piece.end));
    if (!/^\d\d?$/.test(text)) continue;
    if (Number(text) === days.length + 1) days.push(piece.el);
    else if (Number(text) === 1 && days.length >= 28) break;
    else if (Number(text) === 1) days = [piece.el];
  }
  return days.length >= 28 ? days : [];
}

Object.assign(QUESTIONS, {
  date: aboutElement((el, { value }) => ({ date: isoDateOf(value, el) })),

  // The calendar that has opened since `choose`: its month, its days, and its arrows from left to right.
  calendar() {
    if (!openList) return {};
    const view = new View();
    const membership = listMembership(view);
    const days = daysIn(view.pieces.filter(({ el }) => membership(el) !== null), view);
    if (!days.length) return {};
    const titleOf = (el) => {
      const years = subtreeOf(el).filter((part) => part.localName === "input" && view.sees(part)).map((part) => part.value);
      return [plain(view.text.slice(view.boxes.get(el).start, view.boxes.get(days[0]).start)), ...years].join(" ");
    };
    const hasTitle = (el) => /\d{4}/.test(titleOf(el)) && monthIn(titleOf(el), el);
    const panel = closest(commonAncestorOf(days), (el) => el === document.body || hasTitle(el));
    if (panel === document.body) return {};
    const turnsPage = (el) =>
      view.sees(el) && hasSize(el, 6) && !hasWords(view.textOf(el)) && !isField(el) &&
      (el.matches("a, button") || isControl(el, view)) &&
      el.getBoundingClientRect().bottom <= days[0].getBoundingClientRect().top;
    const arrows = subtreeOf(floatOf(panel) ?? panel).filter(turnsPage);
    const isOff = (el) => isDisabled(closest(el, (node) => node.matches("button")) ?? el) || styleOf(el).cursor === "not-allowed";
    const cellAround = (day) =>
      closest(day, (el) => el.ariaSelected !== null || el.matches("a, button") || view.textOf(parentOf(el)) !== view.textOf(day));
    openList.popup = floatOf(panel) ?? panel;
    openList.text = textBesideList(openList.popup, view);
    return {
      year: Number(/\d{4}/.exec(titleOf(panel))[0]),
      month: monthIn(titleOf(panel), panel),
      days: days.map((el) => (isOff(el) ? null : referenceTo(cellAround(el)))),
      arrows: arrows
        .filter((el) => !arrows.some((other) => other !== el && holds(other, el)))
        .sort((a, b) => a.getBoundingClientRect().left - b.getBoundingClientRect().left)
        .map(referenceTo),
    };
  },
});
