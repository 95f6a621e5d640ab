// Runs in the page's own world, and reports each text that reaches the clipboard.
(() => {
  const report = (text) => globalThis.__intentlyCopied(text);
  const later = setTimeout.bind(globalThis);

  function reportAfter(method, textOf) {
    const write = globalThis.Clipboard?.prototype[method];
    if (!write) return; // a page that is not served securely has no such API
    Clipboard.prototype[method] = async function (data) {
      await write.call(this, data);
      report(await textOf(data));
    };
  }

  reportAfter("writeText", String);
  reportAfter("write", async ([item]) => (item?.types.includes("text/plain") ? (await item.getType("text/plain")).text() : ""));

  // The browser copies the selection, unless a handler prevents that and sets data of its own.
  function noteCopy(event) {
    if (!event.isTrusted) return;
    const field = event.composedPath()[0];
    const inField = typeof field.selectionStart === "number" && field.type !== "password";
    const selected = inField ? field.value.slice(field.selectionStart, field.selectionEnd) : String(getSelection());
    const data = event.clipboardData;
    const setData = data.setData.bind(data);
    let given = "";
    data.setData = (type, text) => {
      if (/^text(\/plain)?$/i.test(type)) given = String(text);
      setData(type, text);
    };
    later(() => {
      const text = event.defaultPrevented ? given : selected;
      if (text) report(text);
    });
  }

  addEventListener("copy", noteCopy, true);
  addEventListener("cut", noteCopy, true);
})();
