// Lists a page's pieces of text, and returns an object that says where each is and scrolls to one.
// eslint-disable-next-line no-unused-vars
function layout(most) {
  const FIELDS = "input:not([type=password], [type=checkbox], [type=radio]), textarea, select";
  const pieces = [];
  const walk = (root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    for (let node; pieces.length < most && (node = walker.nextNode()); ) {
      const isText = node.nodeType === Node.TEXT_NODE;
      const element = isText ? (node.parentElement ?? root.host) : node;
      const isField = !isText && node.matches(FIELDS);
      const text = (isText ? node.data : isField ? node.value : "").replace(/\s+/g, " ").trim();
      if (text && element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) {
        const range = document.createRange();
        range.selectNode(node);
        pieces.push({ text, element, range });
      }
      if (node.shadowRoot) walk(node.shadowRoot);
    }
  };
  walk(document.documentElement);

  const ancestors = (element) => (element ? [element, ...ancestors(element.parentElement)] : []);
  const clips = (element) =>
    !element.matches("html, body") && getComputedStyle(element).overflow !== "visible";
  const box = ({ element, range }) => {
    const { left, top, right, bottom } = range.getBoundingClientRect();
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    const holds = (area) => area.left <= x && x <= area.right && area.top <= y && y <= area.bottom;
    if (right === left || !holds(new DOMRect(0, 0, innerWidth, innerHeight))) return null;
    const frames = ancestors(element).filter(clips);
    return frames.every((e) => holds(e.getBoundingClientRect())) ? [left, top, right, bottom] : null;
  };
  const scrolled = new Map();
  return {
    texts: pieces.map((piece) => piece.text),
    boxes: () => pieces.map(box),
    scrollTo(index, block) {
      const { element } = pieces[index];
      for (const each of ancestors(element)) {
        if (!scrolled.has(each)) scrolled.set(each, { left: each.scrollLeft, top: each.scrollTop });
      }
      element.scrollIntoView({ block, behavior: "instant" });
      if (element.getBoundingClientRect().top < 100) {
        // A header that stays in place would cover it.
        ancestors(element).find((e) => e.scrollTop)?.scrollBy({ top: -100, behavior: "instant" });
      }
    },
    scrollBack() {
      for (const [each, place] of scrolled) each.scrollTo({ ...place, behavior: "instant" });
    },
  };
}
