// Runs in the page's own world, before its scripts, to note what neither the network nor an isolated
// world shows: which elements have listeners, which timers are pending, and which answers are read.
(() => {
  const { apply } = Reflect;
  const unbound = (method) => Function.prototype.call.bind(method);
  const [Reply, dispatch, pathOf] = [CustomEvent, unbound(EventTarget.prototype.dispatchEvent), unbound(Event.prototype.composedPath)];
  const [now, later] = [performance.now.bind(performance), setTimeout.bind(window)];

  // Calls `note(result, receiver, args)` after each call of a method or getter.
  function observe(owner, name, note) {
    const member = Object.getOwnPropertyDescriptor(owner, name);
    if (!member) return;
    const slot = member.get ? "get" : "value";
    member[slot] = new Proxy(member[slot], {
      apply(original, receiver, args) {
        const result = apply(original, receiver, args);
        note(result, receiver ?? window, args);
        return result;
      },
    });
    Object.defineProperty(owner, name, member);
  }

  // Chromium never reports the end of a `no-store` answer that the page does not read. From outside,
  // that looks the same as a stream that has stalled.
  const [read, reports] = [new Map(), new Set()];
  const [noteRead, start] = [read.set.bind(read), performance.timeOrigin];
  Object.defineProperty(window, Symbol.for("intently.fetches"), { value: { read, reports } });
  for (const name of ["arrayBuffer", "blob", "body", "bytes", "clone", "formData", "json", "text"]) {
    observe(Response.prototype, name, (_, response) => noteRead(response.url, start + now()));
  }

  // Analytics send reports whose answers they cannot read, or will not stay for.
  const [noteReport, Address] = [reports.add.bind(reports), URL];
  observe(window, "fetch", (_, __, [input, options]) => {
    const { mode, keepalive } = options ?? input ?? {};
    if (mode === "no-cors" || keepalive) noteReport(Address.parse?.(input?.url ?? input, location.href)?.href);
  });

  // The page's callback is left alone, so that its stack stays its own. A twin timer marks its turn.
  const LONGEST_TIMER = 3000;
  const timers = { __proto__: null };
  for (const name of ["setTimeout", "setInterval"]) {
    observe(window, name, (id, _, args) => {
      const delay = args[1];
      if (typeof delay !== "number" || !(delay > 4 && delay <= LONGEST_TIMER)) return;
      timers[id] = { set: now(), delay, repeats: name === "setInterval" };
      later(() => delete timers[id], delay);
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    observe(window, name, (_, __, args) => typeof args[0] === "number" && delete timers[args[0]]);
  }

  const KINDS = {
    __proto__: null,
    click: "press", dblclick: "press", mousedown: "press", mouseup: "press", pointerdown: "press", pointerup: "press",
    touchstart: "press", touchend: "press", submit: "press", input: "edit", change: "edit",
    keydown: "key", keypress: "key", keyup: "key",
  };
  const listeners = new WeakMap();
  const [listenersOf, keep] = [listeners.get.bind(listeners), listeners.set.bind(listeners)];
  let listensAtAll = false;

  function kindsHeardBy(node) {
    const heard = { __proto__: null, ...listenersOf(node) };
    for (const type in KINDS) if (typeof node[`on${type}`] === "function") heard[KINDS[type]] = true;
    return heard;
  }

  addEventListener("intently:watch", (event) => {
    const detail = { now: now(), timers: [], path: [], listensAtAll };
    for (const id in timers) detail.timers[detail.timers.length] = timers[id];
    const path = pathOf(event);
    for (let index = 0; index < path.length; index++) detail.path[index] = kindsHeardBy(path[index]);
    dispatch(window, new Reply("intently:watched", { detail }));
  }, true);

  observe(EventTarget.prototype, "addEventListener", (_, target, args) => {
    if (!listenersOf(target)) keep(target, { __proto__: null, count: 0 });
    const heard = listenersOf(target);
    heard.count++;
    if (typeof args[0] === "string" && KINDS[args[0]]) listensAtAll = heard[KINDS[args[0]]] = true;
  });
})();
