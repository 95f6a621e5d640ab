// A closer look at one match: is it clipped away, in its background's colour, or under a cover?
// These need geometry, which costs too much for every element of the view.

// `COVERED` is not visible, and is no absence either: a loading screen may lift at any moment.
const IN_SIGHT = "in sight";
const COVERED = "covered";
const LOST = "lost";
const POPUPS = `dialog, [popover], [role=dialog], [role=alertdialog], [role=menu], [role=listbox],
  [role=tooltip], [role=alert], [role=status]`;

const rectOf = remembered((el) => el.getBoundingClientRect());
const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const contains = (a, b, slack = 2) =>
  a.left <= b.left + slack && a.right >= b.right - slack && a.top <= b.top + slack && a.bottom >= b.bottom - slack;

function ancestry(el) {
  const chain = [];
  for (; el; el = parentOf(el)) chain.push(el);
  return chain;
}

function alphaOf(colour) {
  const alpha = /^rgba\(.*, ([\d.]+)\)$|\/ ([\d.]+)\)$/.exec(colour);
  return alpha ? Number(alpha[1] ?? alpha[2]) : 1;
}

function sightOfElement(el, view) {
  const rect = rectOf(el);
  if (!rect.width || !rect.height) return IN_SIGHT;
  if (isClipped(el, rect, false)) return LOST;
  const only = roleOf(el) === "text" || roleOf(el) === "heading" ? view.textOf(el) && blendsIn(el, rect, view) : false;
  if (only && !el.firstElementChild) return LOST;
  return isCovered(el, rect, view) ? COVERED : IN_SIGHT;
}

// A phrase is seen as well as the worst of the text nodes that it runs through.
function sightOfText(start, end, view) {
  const sights = view.piecesBetween(start, end).map((piece) => {
    const text = plain(view.text.slice(Math.max(start, piece.start), Math.min(end, piece.end)));
    if (!text) return IN_SIGHT;
    if (!piece.node) return isCovered(piece.el, rectOf(piece.el), view) ? COVERED : IN_SIGHT;
    const range = new Range();
    range.selectNode(piece.node);
    const at = piece.node.data.indexOf(text);
    if (at >= 0 && at === piece.node.data.lastIndexOf(text)) {
      range.setStart(piece.node, at);
      range.setEnd(piece.node, at + text.length);
    }
    const rect = range.getBoundingClientRect();
    if (!rect.width || !rect.height) return IN_SIGHT;
    if (isClipped(piece.el, rect, true) || blendsIn(piece.el, rect, view)) return LOST;
    return isCovered(piece.el, rect, view) ? COVERED : IN_SIGHT;
  });
  if (sights.every((sight) => sight === IN_SIGHT)) return IN_SIGHT;
  return sights.includes(LOST) && !sights.includes(IN_SIGHT) ? LOST : COVERED;
}

// A script scrolls it: it has been scrolled, or a narrow rail stands in it or beside it.
const hasOwnScrolling = remembered((el) => {
  const isRail = (other) =>
    styleOf(other).position === "absolute" && rectOf(other).width <= 20 && rectOf(other).height >= rectOf(el).height / 2;
  const near = [...childrenOf(el).slice(-4), shielded(el.nextElementSibling)];
  return el.scrollTop > 0 || el.clientHeight >= 0.9 * innerHeight || near.some((other) => other?.matches && isRail(other));
});

// Wholly outside a box that cuts off its content and that nobody can scroll.
function isClipped(el, rect, inside) {
  let { left, right, top, bottom } = rect;
  let position = "static";
  for (const node of ancestry(el)) {
    if (node === document.body || position === "fixed") break;
    const style = styleOf(node);
    if (position === "absolute" && style.position === "static" && style.transform === "none") continue;
    position = style.position;
    if ((node === el && !inside) || style.overflow === "visible" || ["inline", "contents"].includes(style.display)) continue;
    const box = rectOf(node);
    const cuts = (overflow) => overflow === "hidden" || overflow === "clip";
    if (cuts(style.overflowX) && (right <= box.left + 1 || left >= box.right - 1)) return true;
    if (cuts(style.overflowY) && (bottom <= box.top + 1 || top >= box.bottom - 1) && !hasOwnScrolling(node)) return true;
    // Scrolling can bring it to any part of this box.
    if (style.overflowX !== "visible" && (!cuts(style.overflowX) || left < box.left)) ({ left, right } = box);
    if (style.overflowY !== "visible" && (!cuts(style.overflowY) || !overlaps(box, { left, right, top, bottom }))) {
      ({ top, bottom } = box);
    }
  }
  const before = styleOf(document.body).direction === "ltr" && right + scrollX <= 0 && !document.body.scrollLeft;
  return before && position !== "fixed";
}

function isSameColour(one, other) {
  const [a, b] = [one, other].map((colour) => /^rgb\((\d+), (\d+), (\d+)\)$/.exec(colour));
  return a && b ? [1, 2, 3].every((channel) => Math.abs(a[channel] - b[channel]) <= 6) : one === other;
}

const isDrawn = (el, pseudo) => !["none", "normal"].includes(styleOf(el, pseudo).content);

// The elements that may put something of their own behind another's text.
const painters = remembered((view) =>
  [...view.boxes].filter(([el, { seen, style }]) => {
    const picture = el.matches("img, video, canvas, svg, iframe, object, embed") || style.backgroundImage !== "none";
    return seen && (picture || style.position !== "static" || alphaOf(style.backgroundColor) > 0);
  }),
);

// In the colour of the one plain background behind it. Anything else that paints there is a doubt.
function blendsIn(el, rect, view) {
  const { webkitTextFillColor: ink, textShadow, webkitTextStrokeWidth } = styleOf(el);
  if (el instanceof SVGElement || textShadow !== "none" || parseFloat(webkitTextStrokeWidth)) return false;
  const chain = ancestry(el);
  const ground = chain.find((node) => alphaOf(styleOf(node).backgroundColor) > 0);
  const bare = window === top && !styleOf(document.documentElement).colorScheme.includes("dark");
  if (!isSameColour(ink, ground ? styleOf(ground).backgroundColor : bare ? "rgb(255, 255, 255)" : "")) return false;
  const layers = ground ? chain.slice(0, chain.indexOf(ground) + 1) : chain;
  const decorated = layers.some((node) => {
    const style = styleOf(node);
    const effects = [style.backgroundImage, style.filter, style.backdropFilter, style.borderImageSource];
    const painted = effects.some((effect) => effect && effect !== "none") || style.boxShadow.includes("inset");
    return painted || style.mixBlendMode !== "normal" || isDrawn(node, "::before") || isDrawn(node, "::after");
  });
  if (decorated || (ground && !ground.matches("html, body") && !contains(rectOf(ground), rect))) return false;
  return !painters(view).some(([other]) => !chain.includes(other) && overlaps(rectOf(other), rect));
}

function isOpaque(style) {
  const gradient = /^[a-z-]*gradient\(/.test(style.backgroundImage) && !/rgba|\/|url/.test(style.backgroundImage);
  const whole = style.clipPath === "none" && (style.maskImage ?? "none") === "none" && style.mixBlendMode === "normal";
  return (gradient || alphaOf(style.backgroundColor) >= 0.95) && style.opacity >= 0.95 && whole;
}

// A screen that fills the window, or a lid that lies on a part of the page. A sticky header, a
// toast, a menu or a dialog is neither: a person scrolls or closes it, and reads on.
const covers = remembered((view) => {
  const found = [];
  for (const [el, { seen, style }] of view.boxes) {
    if (!seen || !["fixed", "absolute"].includes(style.position) || !isOpaque(style)) continue;
    if (closest(el, (node) => styleOf(node).opacity < 0.95)) continue;
    const { left, right, top, bottom } = rectOf(el);
    const share = ((Math.min(right, innerWidth) - Math.max(left, 0)) * (Math.min(bottom, innerHeight) - Math.max(top, 0))) / (innerWidth * innerHeight);
    const floats = Boolean(closest(el, (node) => styleOf(node).position === "fixed"));
    const passing = el.matches(POPUPS) || el.querySelector(POPUPS) || allIn(el, "*").some((node) => isControl(node, view));
    if (share >= 0.97 || (floats && share >= 0.6 && !passing)) found.push({ el, screen: true, floats });
    else if (style.position === "absolute" && !passing && !isControl(el, view)) found.push({ el, screen: false });
  }
  return grouped(found, (cover) => (cover.screen ? "screens" : parentOf(cover.el)));
});

// How high a branch of the tree is painted among its siblings. `chain` runs from the inside out.
function levelOf(chain) {
  const styles = chain.map((node) => styleOf(node)).reverse();
  const stacked = styles.find((style) => style.zIndex !== "auto" || ["fixed", "sticky"].includes(style.position));
  if (stacked) return Number(stacked.zIndex) || 0;
  return styles.some((style) => style.position !== "static" || style.transform !== "none" || style.opacity < 1) ? 0 : -0.5;
}

function liesOver(cover, el, rect, view) {
  const [x, y] = [rect.left + rect.width / 2, rect.top + rect.height / 2];
  const stack = el.getRootNode().elementsFromPoint(x, y).map(shielded);
  if (stack.includes(cover) && stack.includes(el)) return stack.indexOf(cover) < stack.indexOf(el);
  const isOnTop = (node) => closest(node, (up) => up.matches(":modal, :popover-open"));
  if (isOnTop(cover) !== isOnTop(el)) return !isOnTop(el);
  const [upper, lower] = [ancestry(cover), ancestry(el)];
  const [high, low] = [levelOf(upper.filter((node) => !lower.includes(node))), levelOf(lower.filter((node) => !upper.includes(node)))];
  return high > low || (high === low && view.boxes.get(cover).order > view.boxes.get(el).order);
}

function isCovered(el, rect, view) {
  const chain = ancestry(el);
  const modal = modalIn(document);
  if (modal && !chain.some((node) => node.matches(":modal")) && isOpaque(styleOf(modal, "::backdrop"))) return true;
  const drawnOver = chain.some((node, depth) =>
    ["::before", "::after"].some((pseudo) => {
      if (!isDrawn(node, pseudo)) return false;
      const style = styleOf(node, pseudo);
      const fills = style.position === "fixed" || (style.position === "absolute" && styleOf(node).position !== "static");
      const shown = style.display !== "none" && style.visibility === "visible" && style.transform === "none" && style.scale === "none";
      const above = (Number(style.zIndex) || 0) > levelOf(chain.slice(0, depth));
      return fills && shown && style.inset === "0px" && isOpaque(style) && above;
    }),
  );
  if (drawnOver) return true;
  const near = ["screens", ...chain].flatMap((key) => covers(view).get(key) ?? []);
  return near.some(({ el: cover, floats }) => {
    const box = rectOf(cover);
    // What fills the window's height stays over the text wherever that is scrolled to.
    const stays = floats && box.top <= 0 && box.bottom >= innerHeight - 1;
    const over = contains(stays ? { left: box.left, right: box.right, top: -Infinity, bottom: Infinity } : box, rect);
    return over && !chain.includes(cover) && !holds(el, cover) && liesOver(cover, el, rect, view);
  });
}
