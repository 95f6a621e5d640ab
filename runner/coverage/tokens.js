// Reports each tag, class and id that the document ever has, once, to `intentlyTokens`.
(() => {
  const reported = new Set();
  let found = [];
  const add = (token) => {
    if (!reported.has(token)) {
      reported.add(token);
      found.push(token);
    }
  };
  const addAttribute = (name, value) => {
    if (name === "id" && value) add(`#${value}`);
    if (name === "class") for (const each of value?.match(/\S+/g) ?? []) add(`.${each}`);
  };
  // A form's fields hide its own properties, so these come from the prototype.
  const { getAttribute, querySelectorAll, attachShadow } = Element.prototype;
  const localName = Object.getOwnPropertyDescriptor(Element.prototype, "localName").get;
  const addElement = (element) => {
    add(localName.call(element));
    for (const name of ["class", "id"]) addAttribute(name, getAttribute.call(element, name));
    if (element.shadowRoot instanceof ShadowRoot) watch(element.shadowRoot);
  };
  const observer = new MutationObserver((records) => {
    for (const record of records) {
      if (record.attributeName) {
        addAttribute(record.attributeName, record.oldValue);
        addElement(record.target);
      }
      for (const node of [...record.addedNodes, ...record.removedNodes]) {
        try {
          [node, ...querySelectorAll.call(node, "*")].forEach(addElement);
        } catch {
          // It is text or a comment.
        }
      }
    }
    if (found.length) globalThis.intentlyTokens(found).catch(() => {});
    found = [];
  });
  const watched = new WeakSet();
  const watch = (root) => {
    if (watched.has(root)) return;
    watched.add(root);
    observer.observe(root, {
      childList: true,
      subtree: true,
      attributeFilter: ["class", "id"],
      attributeOldValue: true,
    });
    root.querySelectorAll("*").forEach(addElement);
  };
  Element.prototype.attachShadow = function (...options) {
    const root = attachShadow.apply(this, options);
    watch(root);
    return root;
  };
  watch(document);
})();
