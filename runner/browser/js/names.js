// What an element is, and what a person would call it.

const TAG_ROLES = {
  button: "button", summary: "button", textarea: "textbox", select: "combobox", option: "option",
  img: "image", svg: "image", tr: "row", li: "listitem", td: "cell", th: "cell", dialog: "dialog",
  table: "table", form: "form", h1: "heading", h2: "heading", h3: "heading", h4: "heading",
  h5: "heading", h6: "heading",
};
const INPUT_ROLES = {
  checkbox: "checkbox", radio: "radio", range: "slider", file: "file", submit: "button",
  button: "button", reset: "button", image: "button",
};
const ROLE_ALIASES = {
  searchbox: "textbox", spinbutton: "textbox", menuitemcheckbox: "checkbox", img: "image",
  menuitemradio: "radio", alertdialog: "dialog", gridcell: "cell", grid: "table",
};
const CHECKABLE = new Set(["checkbox", "radio", "switch"]);
const FIELDS = new Set([...CHECKABLE, "textbox", "combobox", "listbox", "slider", "file"]);
const CONTROLS = new Set([...FIELDS, "button", "link", "tab", "menuitem", "option", "treeitem"]);

const isEditor = (el) => el.isContentEditable && !parentOf(el)?.isContentEditable;
const isField = (el) => FIELDS.has(roleOf(el));

const roleOf = remembered((el) => {
  if (el.ariaHasPopup === "listbox") return "combobox";
  const tokens = el.getAttribute("role")?.trim().toLowerCase().split(/\s+/) ?? [];
  const given = tokens.find((token) => CONTROLS.has(ROLE_ALIASES[token] ?? token)) ?? tokens[0];
  if (given && given !== "none" && given !== "presentation") return ROLE_ALIASES[given] ?? given;
  if (el.localName === "input") return INPUT_ROLES[el.type] ?? "textbox";
  if (el.localName === "a" && el.hasAttribute("href")) return "link";
  if (el.localName === "fieldset" && el.querySelector("[type=radio]")) return "radiogroup";
  return isEditor(el) ? "textbox" : (TAG_ROLES[el.localName] ?? "text");
});

// The roles of containers, which only a role word asks for. Locks hold `roleOf`, which calls them text.
const STRUCTURES = {
  navigation: "nav", complementary: "aside", article: "article", region: "section", list: "ul, ol, menu",
  group: "fieldset, details", status: "output",
  banner: "header:not(main *, article *, section *)", contentinfo: "footer:not(main *, article *, section *, form *)",
};
const structureOf = (el) => roleOf(el) === "text" && Object.keys(STRUCTURES).find((role) => el.matches(STRUCTURES[role]));

// Whether a role word on its own, as in "the dialog", means this element.
function isA(el, roles) {
  if (roleOf(el) !== "text") return roles.includes(roleOf(el));
  if (roles.includes("article")) return isCard(el);
  return roles.some((role) => role in STRUCTURES && el.matches(STRUCTURES[role])) || (roles.includes("dialog") && el.ariaModal === "true");
}

function takesText(el) {
  if (el.localName === "input") return !(el.type in INPUT_ROLES) || el.type === "range";
  return el.localName === "textarea" || isEditor(el);
}

// By its role, or by the signs that a script listens to it.
function isControl(el, view) {
  if (CONTROLS.has(roleOf(el))) return true;
  if (el.localName === "label" && el.control) return false;
  // React listens on its root too, which is no control.
  const listens = el.hasAttribute("onclick") || (propertiesOf(el).listens && !isPage(el) && !el.querySelector("a, button, input, h1, [role=button], [draggable]"));
  if (listens || el.getAttribute("draggable") === "true") return true;
  const pointer = (node) => view.boxes.get(node)?.style.cursor === "pointer";
  return pointer(el) && !pointer(parentOf(el));
}

// Case, icons, quotes and a label's trailing `:` or `*` make no difference.
const fold = remembered((name) => {
  // Some libraries space out a Chinese name of two characters.
  const text = plain(tidy(name)).toLowerCase().replace(/^(\p{sc=Han}) (\p{sc=Han})$/u, "$1$2");
  const bare = text.replace(/^[\p{So}\p{Sm}\p{M}*«»‹› ]+|(?:[\p{So}\p{Sm}\ufe0f:*«»‹› ]|\.\.\.)+$/gu, "");
  // `+` alone, or in `C++`, is the name and not an icon.
  return bare ? bare + (/[^ ](\++)$/.exec(text)?.[1] ?? "") : text;
});

// An element's words, with those meant for screen readers and without those of fields in it.
function contentOf(node, top = true) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  if (node.localName === "title") return node.textContent;
  if (UNREAD.has(node.localName) || OPAQUE.has(node.localName)) return "";
  const style = styleOf(node);
  if (!top) {
    if (node.ariaHidden === "true" || style.display === "none") return "";
    if (style.visibility === "hidden" || isIconFont(style)) return "";
    const label = node.ariaLabel || node.getAttribute("alt");
    if (label) return ` ${label} `;
  }
  const text = childrenOf(node).map((child) => contentOf(child, false)).join("");
  return ["inline", "contents"].includes(style.display) ? text : ` ${text} `;
}

function labelsOf(el) {
  const ids = el.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const named = ids.map((id) => byId(el, id)).filter(Boolean);
  const texts = named.map((label) => label.ariaLabel || contentOf(label));
  const legend = el.localName === "fieldset" && el.querySelector(":scope > legend");
  const own = labelsFor(el).map((label) => contentOf(label));
  return [texts.join(" "), el.ariaLabel, ...own, texts[0], legend && contentOf(legend)];
}

// The name that a screen reader speaks, by the W3C's rules. It holds the values of fields inside a
// label and what CSS draws, so it finds an element but is too changeable for a lock.
const spokenNameOf = remembered((el) => {
  const isHidden = (node) => node.ariaHidden === "true" || styleOf(node).display === "none";
  const visited = new Set();
  const joined = (texts) => texts.join(" ").trim();

  // `way` is how the walk got here: from `aria-labelledby`, and whether that named a hidden element.
  function nameOf(node, way) {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : "";
    if (node.localName === "title") return node.textContent;
    if (UNREAD.has(node.localName) || visited.has(node) || (isHidden(node) && !way.hidden) || isIconFont(styleOf(node))) return "";
    const ids = way.referred ? [] : (node.getAttribute("aria-labelledby")?.split(/\s+/) ?? []);
    const referred = ids.map((id) => byId(node, id)).filter(Boolean).map((label) => {
      const hidden = Boolean(closest(label, isHidden)) || styleOf(label).visibility !== "visible";
      return nameOf(label, { referred: true, hidden });
    });
    if (joined(referred)) return joined(referred);
    visited.add(node);
    if (node !== el && isField(node) && !CHECKABLE.has(roleOf(node))) return spokenValueOf(node);
    const own = node.localName === "slot" ? "" : node.ariaLabel?.trim() || joined(labelsFor(node).map((label) => nameOf(label, way)));
    const given = own || node.getAttribute("alt") || (isButtonInput(node) ? node.value : "");
    const holdsValue = isField(node) && !CHECKABLE.has(roleOf(node));
    return given || (holdsValue || OPAQUE.has(node.localName) ? "" : contentIn(node, way)) || node.getAttribute("title") || "";
  }

  function contentIn(node, way) {
    const silent = styleOf(node).visibility !== "visible" && !way.hidden;
    const parts = childrenOf(node).map((child) => {
      if (child.nodeType !== Node.ELEMENT_NODE) return silent ? "" : nameOf(child, way);
      const touches = ["inline", "contents"].includes(styleOf(child).display) && !child.matches("br, img, [aria-label]");
      return touches ? nameOf(child, way) : ` ${nameOf(child, way)} `;
    });
    const [before, after] = ["::before", "::after"].map((pseudo) => (silent ? "" : drawnText(node, styleOf(node, pseudo))));
    const text = before + parts.join("") + after;
    return text.trim() ? text : "";
  }

  return nameOf(el, { hidden: isHidden(el) });
});

function spokenValueOf(field) {
  if (field.type === "password") return "";
  const chosen = field.selectedOptions ?? field.querySelectorAll("[aria-selected=true]");
  const labels = Array.from(chosen, (option) => option.textContent).join(" ");
  return labels || (field.ariaValueText ?? field.ariaValueNow ?? `${field.value ?? field.textContent}`);
}

// The text beside a field that no label is tied to: before it, or after a checkbox.
function captionOf(el, view) {
  const ways = CHECKABLE.has(roleOf(el)) ? ["nextSibling", "previousSibling"] : ["previousSibling"];
  for (let node = el, level = 0; node && level < 6; node = parentOf(node), level++) {
    for (const way of ways) {
      // Text that stands many elements away is not beside it.
      for (let other = shielded(node[way]), far = 0; other && far < 20; other = shielded(other[way]), far++) {
        if (other.nodeType === Node.TEXT_NODE && /\p{L}/u.test(other.data)) return other.data;
        if (!view.boxes.has(other)) continue;
        const fields = [other, ...other.querySelectorAll("input, select, textarea")];
        if (level && fields.some((field) => view.sees(field) && isField(field))) return "";
        const own = view.sees(controlOf(other));
        const tools = other.querySelector("button, [role=button]") || CONTROLS.has(roleOf(other));
        if (!own && !tools && /\p{L}/u.test(view.textOf(other))) return view.textOf(other);
      }
    }
    if (["tr", "li", "form"].includes(parentOf(node)?.localName)) break;
  }
  return "";
}

function columnOf(el, view) {
  const cell = el.closest("td");
  const head = cell?.closest("table")?.rows[0]?.cells[cell.cellIndex];
  return head?.localName === "th" ? view.textOf(head) : "";
}

const drawnBy = (el, pseudo) => /^"(.*)"$/.exec(styleOf(el, pseudo).content)?.[1];

// An icon with no name is known by what its author called it: "the trash icon" is `.fa-trash`.
function isCalledInCode(parts, name) {
  const [tokens, words] = [codeWordsOf(parts), name.split(/[ -]/)];
  return tokens.includes(words.join("")) || words.every((word) => tokens.includes(word));
}

const partsOf = (el) => allIn(el, "*").slice(0, 4);

function codeWordsOf(parts) {
  const keys = ["data-icon", "data-testid", "href", "class", "id"];
  const code = parts.flatMap((part) => keys.map((key) => (key === "href" && part.localName === "a" ? "" : part.getAttribute(key))));
  const ligatures = parts.filter((part) => isIconFont(styleOf(part))).map((part) => part.textContent);
  return [...ligatures, ...code].join(" ").replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[^a-z0-9]+/);
}

// `own` are its names proper, the first being the one that we call it by. `loose` and `beside` are
// other ways to point at it, which count only where no element has the words as a name proper.
const namesOf = remembered((el, view) => {
  const clean = (names) => names.map((name) => name && plain(tidy(name))).filter(Boolean);
  const field = isField(el);
  const content = field && !CHECKABLE.has(roleOf(el)) ? [] : [contentOf(el), view.textOf(el)];
  const host = el.getRootNode().host;
  const own = clean([
    ...labelsOf(el),
    ...content,
    isButtonInput(el) ? el.value || el.type : el.getAttribute("alt"),
    ...(field ? [host?.getAttribute("label"), host?.ariaLabel] : []),
    ...["placeholder", "aria-placeholder", "data-placeholder"].map((key) => el.getAttribute(key)),
  ]);
  const loose = clean([el.getAttribute("title"), shielded(el.querySelector("[title]"))?.getAttribute("title"), ...tooltipsOf(el)]);
  if (field && isEditor(el) && el === document.body) loose.push(...clean([frameElement?.title]));
  if (field && !takesText(el)) loose.push(view.textOf(el));
  if (!field && !own.length) own.push(...clean([drawnBy(el, "::before"), drawnBy(el, "::after")]));
  const needsCaption = field || el.ariaHasPopup || !own.length;
  const beside = needsCaption ? clean([captionOf(el, view).slice(0, 200), field ? columnOf(el, view) : ""]) : [];
  const unremarked = [...own, ...(field ? beside : [])].map((name) => /^(.+?) ?\([^()]*\)[ :*]*$/.exec(name)?.[1]);
  const called = own[0] ?? (field ? beside[0] : null) ?? loose[0] ?? "";
  // A field with no name, such as a row being edited, can be told by what it holds.
  if (!own.length && takesText(el) && el.type !== "password") loose.push(...clean([el.value]));
  // An icon's label may go on to tell its state: "Choose date, selected date is 10 March".
  if (!field && el.ariaLabel && !view.textOf(el)) loose.push(...clean([/^(.+?), /.exec(el.ariaLabel)?.[1]]));
  return { called, own, beside, loose: [...loose, ...unremarked].filter(Boolean) };
});
