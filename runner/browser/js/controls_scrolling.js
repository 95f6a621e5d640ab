// Scrolls lists that draw only the rows near the view.

function canScroll(el) {
  if (el.scrollHeight <= el.clientHeight + 8 || el.clientHeight < 30) return false;
  return el === document.scrollingElement || !["visible", "clip"].includes(styleOf(el).overflowY);
}

// The stretches of a scrolled element's height, as `[top, bottom]`, in which nothing is drawn.
function emptyStretchesOf(el) {
  const origin = (el === document.scrollingElement ? 0 : el.getBoundingClientRect().top) - el.scrollTop;
  const isContent = (node) =>
    node.matches("img, svg, canvas, video, iframe, input, textarea, select") || childrenOf(node).some((child) => child.data?.trim());
  const boxes = subtreeOf(el).filter(isContent).map((node) => node.getBoundingClientRect()).filter((box) => box.height);
  const stretches = [];
  let reached = 0;
  for (const box of boxes.sort((a, b) => a.top - b.top)) {
    stretches.push([reached, box.top - origin]);
    reached = Math.max(reached, box.bottom - origin);
  }
  return [...stretches, [reached, el.scrollHeight]].filter(([top, bottom]) => bottom - top > Math.max(el.clientHeight / 2, 120));
}

Object.assign(QUESTIONS, {
  // What can be scrolled, inner lists first. With `undrawn`, only what has rows left to draw.
  scrollers({ undrawn }) {
    const root = document.scrollingElement;
    const inner = document.body ? subtreeOf(document.body).filter((el) => el !== root && !el.matches("textarea, select")) : [];
    const found = [...inner.reverse(), root].filter((el) => el && canScroll(el) && !closest(el, (node) => node.inert));
    return { refs: found.filter((el) => !undrawn || emptyStretchesOf(el).length).map(referenceTo) };
  },

  // Scrolls to `top` if that is given, and says where the element stands.
  scroll: aboutElement((el, { top }) => {
    if (top !== null) el.scrollTo({ top, behavior: "instant" });
    const [from, to] = [el.scrollTop, el.scrollTop + el.clientHeight];
    const blank = emptyStretchesOf(el).some(([start, end]) => Math.min(end, to) - Math.max(start, from) > el.clientHeight / 4);
    return { top: from, page: el.clientHeight, most: el.scrollHeight - el.clientHeight, blank };
  }),

  bringIntoView: aboutElement((el) => {
    el.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    return { done: true };
  }),
});
