// Runs in the page's own world, to report what an isolated one cannot read: which elements have an
// `onclick` property, and the state of custom elements. It takes its tools before the page runs.
(() => {
  const Report = CustomEvent;
  const unbound = (method) => Function.prototype.call.bind(method);
  const dispatch = unbound(EventTarget.prototype.dispatchEvent);
  const getter = (type, name) => unbound(Object.getOwnPropertyDescriptor(type.prototype, name).get);
  const [shadowOf, tagOf] = [getter(Element, "shadowRoot"), getter(Element, "localName")];
  const [inDocument, inShadow] = [Document, DocumentFragment].map((type) => unbound(type.prototype.querySelectorAll));
  const isCustom = RegExp.prototype.exec.bind(/-/);

  function report(elements) {
    for (let index = 0; index < elements.length; index++) {
      const el = elements[index];
      const tag = tagOf(el);
      try {
        const detail = { listens: tag !== "button" && typeof el.onclick === "function" };
        const hasState = isCustom(tag) && el.hasAttribute("role");
        if (hasState) {
          detail.value = typeof el.value === "string" ? el.value : undefined;
          detail.checked = el.checked === true;
          detail.selected = el.selected === true;
        }
        if (detail.listens || hasState) dispatch(el, new Report("intently:properties", { detail, composed: true }));
      } catch {
        // A custom element's getter threw, so it has no state to report.
      }
      if (shadowOf(el)) report(inShadow(shadowOf(el), "*"));
    }
  }

  addEventListener("intently:report", () => report(inDocument(document, "*")));
})();
