// The report reads without this script. It adds the search box and copying of commands.
const search = document.querySelector("#search");
if (search) {
  const cards = [...document.querySelectorAll(".test")];
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const card of cards) {
      card.hidden = !words.every((word) => card.dataset.words.toLowerCase().includes(word));
    }
    document.querySelector("#no-match").hidden = cards.some((card) => card.checkVisibility());
  };
  const reveal = () => {
    const card = document.getElementById(location.hash.slice(1))?.closest(".test");
    if (!card) return;
    search.value = "";
    document.querySelector("#show-all").checked = true;
    show();
    card.open = true;
    card.scrollIntoView();
  };
  search.hidden = false;
  document.querySelector(".filter").addEventListener("input", show);
  addEventListener("hashchange", reveal);
  reveal();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".command")) return;
  // A click also selects the command, which serves where the clipboard may not be written.
  const copied = await navigator.clipboard?.writeText(target.textContent).then(
    () => true,
    () => false,
  );
  target.classList.toggle("copied", copied === true);
});
