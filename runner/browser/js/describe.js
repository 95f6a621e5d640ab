// An element as data: what it is, where it stands and what state it is in.

const REGIONS = {
  dialog: DIALOGS,
  nav: "nav, [role=navigation]",
  aside: "aside, [role=complementary]",
  header: "header:not(main *, article *, section *), [role=banner]",
  footer: "footer:not(main *, article *, section *, form *), [role=contentinfo]",
};
const TEST_IDS = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];

// Python names an element by a reference, which the `intently` selector engine resolves.
const referenced = new Map();
const references = new WeakMap();
const documentId = Math.random().toString(36).slice(2, 8);

function referenceTo(el) {
  if (!references.has(el)) {
    references.set(el, `${documentId}-${referenced.size}`);
    referenced.set(references.get(el), new WeakRef(el));
  }
  return references.get(el);
}

function resolve(reference) {
  const el = referenced.get(reference)?.deref();
  return el?.isConnected ? el : null;
}

const kindOf = (el) => (CHECKABLE.has(roleOf(el)) ? "choice" : isField(el) ? "field" : "button");

const legendOf = remembered((el) => el.querySelector(":scope > legend, :scope > caption"));

class Describer {
  constructor(view) {
    this.view = view;
    const all = [...view.boxes.keys()];
    this.controls = all.filter((el) => isControl(el, view));
    this.homes = new Map();
    this.outlines = new Map();
    this.headings = all.filter((el) => rankOf(el) && view.textOf(el));
    // A heading in a section's own header heads that section too.
    const headed = this.headings.flatMap((el) => {
      const own = this.homeOf(el);
      const homes = own.localName === "header" && this.homeOf(own) !== document.body ? [own, this.homeOf(own)] : [own];
      const list = el.closest("ul, ol, [role=list]");
      return homes.map((home) => ({ el, home, list, rank: rankOf(el), order: view.boxes.get(el).order }));
    });
    this.headingsByHome = grouped(headed.reverse(), ({ home }) => home);
  }

  titleOf(el) {
    if (!el.matches(SECTIONS)) return "";
    const own = legendOf(el);
    return plain(tidy(labelsOf(el).find(Boolean) ?? (own ? this.view.textOf(own) : "")));
  }

  titles() {
    const sections = [...this.view.boxes.keys()].map((el) => this.titleOf(el));
    return [...new Set([...this.headings.map((el) => this.view.textOf(el)), ...sections])].filter(Boolean);
  }

  // The form, section or region around an element. Rows come and go, so they do not count.
  homeOf(el) {
    if (!this.homes.has(el)) {
      const stops = `${SECTIONS}, ${Object.values(REGIONS).join(", ")}`;
      const isHome = (node) => isPage(node) || node.matches(stops);
      this.homes.set(el, closest(parentOf(el), isHome) ?? document.body);
    }
    return this.homes.get(el);
  }

  placeOf(el) {
    const edge = closest(el, (node) => Object.values(REGIONS).some((css) => node.matches(css)));
    const region = Object.keys(REGIONS).find((name) => edge?.matches(REGIONS[name])) ?? "";
    const order = this.view.boxes.get(el)?.order ?? -1;
    const titles = []; // from the inside out
    let section = null;
    let lastItem = ""; // A list's headings are data, so what follows the list is near one and not under it.
    for (let home = this.homeOf(el); ; home = this.homeOf(home)) {
      titles.push(this.titleOf(home));
      let rank = Infinity;
      for (const heading of this.headingsByHome.get(home) ?? []) {
        if (heading.order >= order || heading.rank >= rank || holds(heading.el, el)) continue;
        if (heading.list && !holds(heading.list, el)) {
          lastItem ||= this.view.textOf(heading.el);
          continue;
        }
        titles.push(this.view.textOf(heading.el));
        rank = heading.rank;
      }
      section ??= titles.find(Boolean) ?? (home === edge ? "" : null);
      if (home === document.body) break;
    }
    return { section: section ?? "", outer: [...titles, lastItem].filter((title) => title && title !== section), region };
  }

  // The controls of its kind in the same form or section, without those of other rows.
  peersOf(el) {
    this.controlsByRow ??= grouped(this.controls, (control) => this.rowOf(control));
    const [home, kind] = [this.homeOf(el), kindOf(el)];
    const alike = (other) => kindOf(other) === kind && this.homeOf(other) === home;
    return (this.controlsByRow.get(this.rowOf(el)) ?? []).filter((other) => alike(other) && (other === el || this.view.sees(other)));
  }

  rowOf(el) {
    const row = shielded(el.closest(ROWS));
    const isMenu = row && row.localName !== "tr" && this.view.textOf(row) === this.view.textOf(el);
    return isMenu ? shielded(shielded(row.parentElement)?.closest("tr, [role=row]") ?? null) : row;
  }

  firstWordsOf(el) {
    const text = this.view.textOf(el);
    const first = childrenOf(el).find((node) => this.view.textOf(node) || node.data?.trim());
    if (!first) return text;
    return first.nodeType === Node.ELEMENT_NODE ? this.firstWordsOf(first) : plain(tidy(first.data));
  }

  // A word of an unnamed control's code that the fewest other icons have.
  iconWordOf(el) {
    const wordsOf = (icon) => [...new Set(codeWordsOf([...partsOf(icon), icon]))].filter((word) => /^[a-z]{3,}$/.test(word));
    if (!this.iconWords) {
      const icons = this.controls.filter((icon) => !isField(icon) && !this.view.textOf(icon)).slice(0, 500);
      this.iconWords = grouped(icons.flatMap(wordsOf), (word) => word);
    }
    const count = (word) => this.iconWords.get(word)?.length ?? 0;
    return wordsOf(el).filter((word) => !/^(icon|btn|button|svg)/.test(word)).sort((a, b) => count(a) - count(b))[0] ?? "";
  }

  outline(el) {
    if (!this.outlines.has(el)) {
      const name = namesOf(el, this.view).called.slice(0, 300);
      this.outlines.set(el, { role: roleOf(el), name, tag: el.localName, attributes: attributesOf(el), ...this.placeOf(el) });
    }
    return this.outlines.get(el);
  }

  describe(el, withPeers) {
    const peers = withPeers ? this.peersOf(el) : [el];
    const position = Math.max(peers.indexOf(el), 0);
    const nearest = peers.slice(Math.max(position - 5, 0), position + 6).filter((peer) => peer !== el);
    const row = this.rowOf(el);
    const outline = this.outline(el);
    return {
      ...outline,
      ...stateOf(el, this.view),
      position,
      peers: nearest.map((peer) => ({ ...this.outline(peer), position: peers.indexOf(peer) })),
      ref: referenceTo(el),
      surface: referenceTo(surfaceOf(el, this.view) ?? el),
      control: isControl(el, this.view) || roleOf(el) === "radiogroup",
      css: outline.name ? cssOf(el) : narrowed(el, cssOf(el)),
      icon_word: outline.name || isField(el) ? "" : this.iconWordOf(el),
      destination: el.localName === "a" && /^(?!#|javascript:)./.test(el.getAttribute("href") ?? "") ? `${el.href}` : "",
      row_title: row ? this.firstWordsOf(row) : "",
      row: row ? this.view.textOf(row).slice(0, 300) : "",
    };
  }
}

const hasRepeatedId = (el) => idsIn(el.getRootNode()).get(el.getAttribute("id"))?.length > 1;

function attributesOf(el) {
  const link = el.localName === "a" && el.origin && !/^#?$/.test(el.getAttribute("href")) ? el : null;
  const icon = el.querySelector("use, i[class], [data-icon], img");
  const attributes = {
    testid: TEST_IDS.map((key) => el.getAttribute(key)).find(Boolean),
    id: hasRepeatedId(el) ? "" : el.getAttribute("id"),
    name: el.getAttribute("name"),
    type: el.getAttribute("type"),
    value: CHECKABLE.has(roleOf(el)) || el.localName === "button" ? el.getAttribute("value") : "",
    href: link && (link.hostname === location.hostname ? "" : link.hostname) + link.pathname + link.hash,
    placeholder: el.getAttribute("placeholder"),
    class: stableClasses(el).join(" "),
    icon: icon && ["href", "data-icon", "src", "class"].map((key) => icon.getAttribute(key)).find(Boolean),
  };
  return Object.fromEntries(Object.entries(attributes).filter(([, v]) => v && v.length <= 120));
}

// Without generated names, and without those that only tell a passing state.
const stableClasses = (el) =>
  [...el.classList]
    .filter((name) => /^[a-z][\w-]*$/i.test(name) && !/\d|^(css|sc|ng)-|focus|hover|active|select|open|dirty|empty|disabled/i.test(name))
    .slice(0, 4);

function cssOf(el) {
  for (const key of [...TEST_IDS, "id", "name"]) {
    const value = el.getAttribute(key);
    if (value && /^[a-z_-]+$/i.test(value)) return `${el.localName}[${key}="${value}"]`;
  }
  return [CSS.escape(el.localName), ...stableClasses(el)].join(".");
}

const countOf = remembered((css) => document.querySelectorAll(css).length);

// An element with no name has only its selector to tell it from its twins.
function narrowed(el, css) {
  const holder = shielded(shielded(el.parentElement)?.closest("[id]"));
  return holder && countOf(css) > 1 ? `#${CSS.escape(holder.id)} ${css}` : css;
}

// What a pointer can reach: a styled checkbox or file field hides behind its label.
const surfaceOf = remembered((el, view) => {
  const roomy = (node) => {
    const { width, height } = node.getBoundingClientRect();
    return width > 1 && height > 1 && view.boxes.get(node)?.style.visibility === "visible";
  };
  const solid = (node) => styleOf(node).pointerEvents !== "none";
  if (view.sees(el) && roomy(el)) return roleOf(el) === "text" ? (closest(el, solid) ?? el) : el;
  const label = labelsFor(el).find((node) => view.sees(node) && roomy(node));
  const styled = ["checkbox", "radio", "file"].includes(el.type) || el.localName === "select";
  if (label && styled) return label;
  const face = faceOf(el, view);
  if (face) return face;
  if (roomy(el) && !closest(el, (node) => isPutAway(node, styleOf(node)))) return el;
  return view.sees(el) && view.textOf(el) ? el : null;
});

function isSeen(el, view) {
  const surface = surfaceOf(el, view);
  return Boolean(surface) && (view.sees(surface) || (CHECKABLE.has(roleOf(el)) && view.sees(parentOf(el))));
}

// Under a modal dialog or its backdrop.
function isBehind(el) {
  if (closest(el, (node) => node.inert)) return true;
  const modal = modalIn(document);
  if (modal) return !holds(modal, el);
  const { left, top, width, height } = el.getBoundingClientRect();
  const within = (value, most) => Math.min(Math.max(value, 1), most - 20);
  const hit = document.elementFromPoint(within(left + width / 2, innerWidth), within(top + height / 2, innerHeight));
  const cover = closest(shielded(hit), (node) => {
    const box = node.getBoundingClientRect();
    const floats = ["fixed", "absolute"].includes(styleOf(node).position);
    return node.matches(DIALOGS) || (floats && box.width * box.height > 0.6 * innerWidth * innerHeight);
  });
  return Boolean(cover) && !holds(cover, el);
}

function valueOf(el, view) {
  if (el.localName === "select") return [...el.selectedOptions].map((o) => o.label.trim()).join(", ");
  if (el.type === "file") return [...el.files].map((file) => file.name).join(", ");
  const shown = choiceShownBy(el, view);
  if (shown !== null) return shown;
  if (!isField(el)) return view.textOf(el).slice(0, 2000);
  return typeof el.value === "string" ? el.value : (propertiesOf(el).value ?? view.textOf(el));
}

// A custom element says so by its attribute, which the browser does not know.
const saysDisabled = (el) => el.ariaDisabled === "true" || (el.localName.includes("-") && ![null, "false"].includes(el.getAttribute("disabled")));
const isDisabled = (el) => el.matches(":disabled") || Boolean(closest(el, saysDisabled));

// It is inert, takes no pointer, or shows the pointer that it is off. A styled checkbox or drop-down leaves the pointer to what is around it.
function isInert(el, view) {
  const modal = modalIn(document);
  if (closest(el, (node) => node.inert) || (modal && !closest(el, (node) => node.matches(":modal")))) return true;
  const dressed = CHECKABLE.has(roleOf(el)) || (isField(el) && !view.sees(el));
  const ways = dressed ? [el, ...labelsFor(el), ...(view.sees(el) ? [] : [parentOf(el)])] : [el];
  if (!isField(el) && styleOf(el).cursor === "not-allowed") return true;
  return ways.every((node) => styleOf(node).pointerEvents === "none");
}

const openDialogs = remembered((view) => [...view.boxes.keys()].filter((el) => el.matches(DIALOGS) && view.sees(el)));

const isOn = (...values) => values.some((value) => value === true || value === "true");
const isChecked = (el) => isOn(el.checked, el.ariaChecked, el.ariaPressed, el.localName.includes("-") && propertiesOf(el).checked);

function opensSomething(el) {
  if (el.localName === "summary") return !el.parentElement?.open;
  if (roleOf(el) === "tab") return !isOn(el.ariaSelected);
  return el.ariaExpanded === "false" || opensPopup(el) || el.hasAttribute("popovertarget");
}

function stateOf(el, view) {
  const surface = surfaceOf(el, view);
  const inert = isInert(el, view);
  return {
    seen: isSeen(el, view),
    behind: Boolean(surface) && isBehind(surface),
    disabled: isDisabled(el),
    inert,
    under_dialog: inert && openDialogs(view).some((dialog) => !holds(dialog, el)),
    readonly: isOn(el.readOnly, el.ariaReadOnly),
    checked: isChecked(el),
    selected: isOn(el.selected, el.ariaSelected, el.ariaPressed, propertiesOf(el).selected) || !["false", null].includes(el.ariaCurrent),
    focused: el.matches(":focus"),
    takes_text: Boolean(takesText(el)),
    new_tab: el.target === "_blank" && !el.hasAttribute("download"),
    value: valueOf(el, view),
    invalid: el.validity?.valid === false || isOn(el.ariaInvalid) || (isOn(el.ariaRequired) && !valueOf(el, view)),
    opens: opensSomething(el),
    options: el.localName === "select" ? [...el.options].filter((o) => !o.disabled && o.value).slice(0, 50).map((o) => o.label.trim()) : [],
  };
}
