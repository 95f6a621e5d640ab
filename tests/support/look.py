"""What every page of the report and the history must get right, as a script to evaluate in it."""

LOOK = """() => {
    const sticksOut = (element) => {
        const box = element.getBoundingClientRect();
        return box.width > 0 && (box.left < 0 || box.right > innerWidth);
    };
    const [red] = getComputedStyle(document.body).backgroundColor.match(/\\d+/g);
    return {
        outside: [...document.body.querySelectorAll("*")].filter(sticksOut).map((e) => e.tagName),
        backticks: document.body.innerText.includes("`"),
        scheme: red < 128 ? "dark" : "light",
    };
}"""
