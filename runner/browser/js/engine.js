// The `intently` selector engine, which Playwright runs in its isolated world.
//   ask:QUESTION  an element that carries our script's answer
//   frame:KEY     nothing; it tells our script that the element searched in is that frame
//   REFERENCE     the element. A redrawn one fails at once, so that the step looks again.
// The last two go by events, since the script that they speak to may be in another world.
(start, stale) => {
  let script = null;
  return {
    queryAll(root, selector) {
      const [kind, detail] = selector.split(":");
      if (kind === "ask") {
        const carrier = document.createElementNS("http://www.w3.org/1999/xhtml", "data");
        carrier.setAttribute("data-answer", (script ??= start()).ask(decodeURIComponent(detail)));
        return [carrier];
      }
      if (kind === "frame") {
        root.dispatchEvent(new CustomEvent("intently:frame", { detail, composed: true }));
        return [];
      }
      let element = null;
      const note = (event) => (element = event.composedPath()[0]);
      window.addEventListener("intently:here", note, true);
      window.dispatchEvent(new CustomEvent("intently:where", { detail: selector }));
      window.removeEventListener("intently:here", note, true);
      if (!element) throw new Error(stale);
      return [element];
    },
    query(root, selector) {
      return this.queryAll(root, selector)[0];
    },
  };
}
