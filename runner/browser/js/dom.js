// Reading the document: the rendered tree, safe from a form's field names, and what is worked out
// once for each question.

// A form's fields hide its own properties, in every world: with <input name=matches>, `form.matches`
// is that input. So we hold each form by a stand-in that reads from the prototype alone.
const standIns = new WeakMap();
const forms = new WeakMap();

function shielded(node) {
  if (!(node instanceof HTMLFormElement) || forms.has(node)) return node;
  if (!standIns.has(node)) {
    const get = (_, key) => {
      const value = Reflect.get(HTMLFormElement.prototype, key, node);
      return typeof value === "function" ? value.bind(node) : value;
    };
    standIns.set(node, new Proxy({}, { get }));
    forms.set(standIns.get(node), node);
  }
  return standIns.get(node);
}

const styleOf = (el, pseudo) => getComputedStyle(forms.get(el) ?? el, pseudo);
const allIn = (root, css) => Array.from(root.querySelectorAll(css), shielded);
const parentOf = (node) => shielded(node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null);

function childrenOf(node) {
  const children = node.localName === "slot" ? node.assignedNodes().map(shielded) : [];
  if (children.length) return children;
  for (let child = shielded((node.shadowRoot ?? node).firstChild); child; child = shielded(child.nextSibling)) {
    children.push(child);
  }
  return children;
}

function closest(el, test) {
  while (el && !test(el)) el = parentOf(el);
  return el;
}

const holds = (outer, inner) => Boolean(closest(inner, (el) => el === outer));

// A function whose results, by its first argument, are kept until the next question.
const memories = [];

function remembered(compute) {
  const known = new Map();
  memories.push(known);
  return (key, more) => {
    if (!known.has(key)) known.set(key, compute(key, more));
    return known.get(key);
  };
}

const forget = () => memories.forEach((known) => known.clear());

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const modalIn = remembered((root) => root.querySelector("dialog:modal"));
const idsIn = remembered((root) => grouped(allIn(root, "[id]"), (el) => el.getAttribute("id")));

// For each element, those of these twins that it holds.
const holdersOf = remembered((twins) => {
  const pairs = twins.flatMap((twin) => ancestry(twin).map((holder) => ({ twin, holder })));
  return grouped(pairs, ({ holder }) => holder);
});

// The element that `from` means by an id. Pages repeat ids in each card, and then it is the nearest.
function byId(from, id) {
  const twins = idsIn(from.getRootNode()).get(id) ?? [];
  if (twins.length < 2) return twins[0];
  const held = holdersOf(twins);
  const beside = [from.nextElementSibling, from.previousElementSibling].map(shielded);
  if (beside[1]?.matches("[type=checkbox], [type=radio]") || from.matches("input, select, textarea")) beside.reverse();
  return held.get([from, ...beside, ...ancestry(from)].find((el) => held.has(el)))?.[0].twin;
}

function controlOf(label) {
  if (label.localName !== "label" || !label.control) return null;
  return (label.htmlFor && byId(label, label.htmlFor)) || label.control;
}

// `el.labels` searches the whole document each time.
const labelsIn = remembered((root) => grouped(root.querySelectorAll("label"), controlOf));
const labelsFor = (el) => labelsIn(el.getRootNode()).get(el) ?? [];

// What the page's scripts have set on elements, as `properties.js` reports it.
const reported = remembered(() => {
  const properties = new Map();
  const note = (event) => properties.set(shielded(event.composedPath()[0]), event.detail);
  addEventListener("intently:properties", note, true);
  dispatchEvent(new Event("intently:report"));
  removeEventListener("intently:properties", note, true);
  return properties;
});
const propertiesOf = (el) => reported().get(el) ?? {};
