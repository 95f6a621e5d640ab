// What a person can see: one walk over the rendered tree, through shadow roots and slots, that
// yields the page's visible text and each element's stretch of it.

const UNREAD = new Set(["script", "style", "title", "desc", "defs", "noscript", "template"]);
const OPAQUE = new Set(["iframe", "textarea", "canvas", "video", "audio", "select", "input"]);
const PHRASING = new Set(["span", "a", "b", "i", "em", "strong", "small", "sup", "sub", "bdi"]);

// The browser paints nothing until the stylesheets in the head have come, which may hide anything.
function awaitsStyles() {
  if (document.readyState === "complete" || performance.getEntriesByType("paint").length) return false;
  const blocks = (link) => !link.sheet && !link.disabled && link.href && matchMedia(link.media || "all").matches;
  return allIn(document, "head link[rel=stylesheet]").some(blocks);
}

// Asking every element for its `::before` and `::after` takes a third of a walk. With more elements
// than this, it is cheaper to ask the stylesheets which elements can have them.
const LARGE_PAGE = 5000;

// The elements of the document that a rule gives `content`, or null if the rules cannot all be read.
function elementsWithContent() {
  const selectorsOf = (rule, isNested) => {
    const inner = Array.from(rule.styleSheet?.cssRules ?? rule.cssRules ?? []);
    const isScoped = isNested || Boolean(rule.selectorText) || rule.constructor.name === "CSSScopeRule";
    const own = rule.style?.content ? [(!isNested && rule.selectorText?.replace(/::?(before|after)\b/g, ":is(*)")) || "*"] : [];
    return [...own, ...inner.flatMap((child) => selectorsOf(child, isScoped))];
  };
  try {
    const selectors = [...document.styleSheets, ...document.adoptedStyleSheets].flatMap((sheet) => selectorsOf(sheet, false));
    return new Set(allIn(document, ["q", ...selectors].join()));
  } catch {
    return null;
  }
}

class View {
  constructor() {
    this.text = "";
    this.last = " ";
    this.boxes = new Map(); // element → {start, end, written, order, seen, style, position}, in the order of reading
    this.pieces = []; // {start, end, el, node} for each run of text; what CSS draws has no node
    const drawers = document.getElementsByTagName("*").length > LARGE_PAGE ? elementsWithContent() : null;
    this.mayDraw = (el) => !drawers || drawers.has(el) || el.shadowRoot || el.assignedSlot || el.getRootNode() !== document;
    if (document.body && !awaitsStyles()) this.walk(document.body, false, null);
  }

  // Without what CSS draws before and after it, such as a heading's number or a cell's label.
  textOf(el) {
    const box = this.boxes.get(el);
    return box ? (box.text ??= plain(this.text.slice(...box.written))) : "";
  }

  piecesBetween(start, end) {
    let [low, high] = [0, this.pieces.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.pieces[middle].end <= start) low = middle + 1;
      else high = middle;
    }
    while (this.pieces[high]?.start < end) high++;
    return this.pieces.slice(low, high);
  }

  // The smallest element that has all of this stretch of the text.
  around(start, end) {
    return closest(this.piecesBetween(start, end)[0]?.el, (el) => this.boxes.get(el)?.end >= end);
  }

  sees(el) {
    return this.boxes.get(el)?.seen ?? false;
  }

  write(text) {
    if (this.last === " " && (text[0] === " " || text[0] === GAP)) text = text.slice(1);
    if (!text || (text === GAP && this.last === GAP)) return;
    // Two elements that touch, as in "MilkDue", are still two words.
    const touching = text !== " " && text !== GAP && this.last !== " ";
    if (touching && (/^[\p{Ll}\d]\p{Lu}/u.test(this.last + text) || (/\p{L}/u.test(this.last) && SIGNED.test(text)))) {
      this.text += GAP;
    }
    this.text += text;
    this.last = text.at(-1);
  }

  show(text, el, node) {
    if (!text) return;
    const start = this.text.length;
    this.write(withThousands(tidy(text)));
    if (this.text.length > start) this.pieces.push({ start, end: this.text.length, el, node });
  }

  draw(el, pseudo) {
    const style = styleOf(el, pseudo);
    const text = drawnText(el, style);
    if (!text) return;
    const touches = style.display === "inline" && !isSpaced(style) && !/[\p{L}\p{N}]/u.test(text);
    const edge = touches ? "" : /[\p{L}\p{N}]/u.test(text) || style.display.startsWith("inline") ? GAP : " ";
    this.write(edge);
    this.show(text, el);
    this.write(edge);
  }

  // `faded` is inherited for good. `clipper` is an ancestor with no room, which a positioned
  // descendant can escape.
  walk(el, faded, clipper) {
    if (UNREAD.has(el.localName)) return;
    const style = styleOf(el);
    const { display, position } = style; // each reading of a style takes time
    if (display === "none") return;
    if (position === "fixed" || (position === "absolute" && clipper?.position === "static")) {
      clipper = null;
    }
    faded ||= style.opacity < 0.05 || style.scale === "0" || isPutAway(el, style, position) || isTurnedAway(el, style);
    clipper ??= hasNoRoom(el, style) ? style : null;
    const seen = !faded && !clipper && style.visibility === "visible";
    const edge = edgeOf(el, style, display);
    this.write(edge);
    const box = { start: this.text.length, end: 0, written: null, order: this.boxes.size, seen, style, position };
    this.boxes.set(el, box);
    const open = !OPAQUE.has(el.localName) && style.contentVisibility !== "hidden";
    const draws = open && seen && this.mayDraw(el);
    if (draws) this.draw(el, "::before");
    const from = this.text.length;
    if (seen) this.show(shownValue(el), el);
    if (open) {
      const folded = el.localName === "details" && !el.open;
      let inked;
      for (const child of childrenOf(el)) {
        if (folded && child.localName !== "summary") continue;
        if (child.nodeType === Node.ELEMENT_NODE) this.walk(child, faded, clipper);
        else if (child.nodeType === Node.TEXT_NODE && seen && (inked ??= hasInk(style))) this.show(child.data, el, child);
      }
    }
    box.written = [from, this.text.length];
    if (draws) this.draw(el, "::after");
    box.end = this.text.length;
    this.write(edge);
  }
}

function edgeOf(el, style, display) {
  if (display === "contents" || el.localName === "mark") return "";
  if (el.localName === "br") return " ";
  if (display !== "inline") return PHRASING.has(el.localName) ? GAP : " ";
  return ["a", "label", "output", "text", "img"].includes(el.localName) || isSpaced(style) ? GAP : "";
}

const isSpaced = (style) => [style.marginLeft, style.marginRight, style.paddingLeft, style.paddingRight].some(parseFloat);
const isIconFont = (style) => /icons|symbols/i.test(style.fontFamily.split(",")[0]);

// The text of a `::before` or `::after`. An editor's placeholder is not what the editor holds.
function drawnText(el, style) {
  const { content } = style;
  if (content === "none" || !/"|attr\(/.test(content) || el.isContentEditable || isIconFont(style) || !hasInk(style)) return "";
  const flat = style.overflow !== "visible" && [style.width, style.height].some((size) => parseFloat(size) <= 1);
  const away = style.position === "absolute" && (parseFloat(style.left) < -999 || isClippedToNothing(style));
  if (style.display === "none" || style.visibility !== "visible" || style.opacity < 0.05) return "";
  if (flat || away || style.scale === "0" || isShrunk(style)) return "";
  let text = "";
  for (const [token, string, attribute] of content.matchAll(/"((?:[^"\\]|\\.)*)"|attr\(([\w-]+)\)|[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^)])*\)|\//g)) {
    if (token === "/") break; // the rest is for screen readers
    const unescape = (_, code, char) => char ?? String.fromCodePoint(parseInt(code, 16));
    text += attribute ? (el.getAttribute(attribute) ?? "") : (string?.replace(/\\(?:([\da-f]{1,6}) ?|(.))/gi, unescape) ?? "");
  }
  return text;
}

// What was typed into a field is left out: finding it there would prove nothing.
function shownValue(el) {
  if (el.localName === "select") {
    const options = el.multiple || el.size > 1 ? el.options : el.selectedOptions;
    return [...options].map((option) => option.label).join(" ");
  }
  return isButtonInput(el) ? el.value : "";
}

const isButtonInput = (el) =>
  el.localName === "input" && ["submit", "button", "reset"].includes(el.type);

function hasInk(style) {
  const clear = /^rgba\(.*, 0\)$|\/ 0\)$/.test(style.webkitTextFillColor);
  const painted = !clear || style.backgroundClip === "text";
  const dotted = (style.webkitTextSecurity ?? "none") !== "none";
  return painted && !dotted && parseFloat(style.fontSize) > 1 && !(parseFloat(style.textIndent) < -999);
}

function hasNoRoom(el, style) {
  if (style.overflow === "visible" || el === document.body) return false;
  if (["inline", "contents"].includes(style.display)) return false;
  const { width, height } = el.getBoundingClientRect();
  return (width <= 1 && style.overflowX !== "visible") || (height <= 1 && style.overflowY !== "visible");
}

// Scaled to a line or a point, or with a clip path that leaves nothing.
function isShrunk({ transform, clipPath }) {
  if (transform !== "none") {
    const { a, b, c, d } = new DOMMatrix(transform);
    if (Math.abs(a * d - b * c) < 1e-6) return true;
  }
  return clipPath !== "none" && /^(inset\((50%\)|[^)]*\b100%)|(circle|ellipse)\(0(px|%)[ )])/.test(clipPath);
}

const isClippedToNothing = (style) => /^rect\(([01]px,? ?){4}\)$/.test(style.clip);

// The back of a card that shows only its front.
function isTurnedAway(el, style) {
  if (style.backfaceVisibility !== "hidden") return false;
  let matrix = new DOMMatrix();
  for (let node = el; node && (node === el || styleOf(node).transformStyle === "preserve-3d"); node = parentOf(node)) {
    const { transform, rotate } = styleOf(node);
    const turn = rotate.replace(/^([xy]) (.*)$|.*/, (_, axis, angle) => (axis ? `rotate${axis}(${angle})` : ""));
    matrix = new DOMMatrix(turn).multiply(new DOMMatrix(transform)).multiply(matrix);
  }
  return matrix.m33 < 0;
}

// Clipped away, shrunk to nothing, or placed where no scrolling reaches it.
function isPutAway(el, style, position = style.position) {
  if (isShrunk(style)) return true;
  if (position !== "absolute" && position !== "fixed") return false;
  if (isClippedToNothing(style)) return true;
  const { left, right, top, bottom, width, height } = el.getBoundingClientRect();
  if (!width || !height) return false;
  if (style.position === "absolute") {
    const before = right + scrollX <= 0 || bottom + scrollY <= 0;
    return before && !closest(parentOf(el), (up) => up !== document.scrollingElement && (up.scrollTop || up.scrollLeft));
  }
  return right <= 0 || bottom <= 0 || left >= innerWidth || top >= innerHeight;
}
