// The styles of the elements in the viewport, by which `--compare` names a change of look.

const COMPARED_STYLES = `color background-color background-image opacity font-family font-size font-weight
  font-style line-height letter-spacing text-align text-decoration-line border-top-color border-top-width
  border-top-left-radius box-shadow display width height padding margin gap`.split(/\s+/);
const MOST_STYLED = 1500;

function inViewport(el) {
  const { top, bottom, left, right } = el.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && right > 0 && left < innerWidth;
}

// Unlike getComputedStyle, the style map keeps `auto`, so that longer text is no change of width.
function stylesOf(el) {
  const map = el.computedStyleMap?.();
  const valueOfStyle = (name) => String(map?.get(name) ?? "").replaceAll(location.origin, "");
  return Object.fromEntries(COMPARED_STYLES.map((name) => [name, valueOfStyle(name)]));
}

QUESTIONS.styles = () => {
  const view = new View();
  const shown = [...view.boxes.keys()].filter((el) => view.sees(el) && inViewport(el));
  const described = shown.slice(0, MOST_STYLED).map((el) => ({
    tag: el.localName,
    text: el.childElementCount ? "" : view.textOf(el).slice(0, 40),
    styles: stylesOf(el),
  }));
  return { elements: described };
};
