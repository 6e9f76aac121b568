"use strict";
const table = document.querySelector("table");
const rumours = [...table.tBodies];

for (const button of table.tHead.querySelectorAll("button")) {
  const heading = button.parentElement;
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const value = (rumour) => rumour.dataset[button.dataset.key];
    const known = rumours.filter((rumour) => value(rumour) !== undefined);
    known.sort((a, b) => sign * (value(a) - value(b)) || b.dataset.size - a.dataset.size);
    table.append(...known, ...rumours.filter((rumour) => value(rumour) === undefined));
  });
}

for (const rumour of rumours) {
  const [summary, detail] = rumour.rows;
  summary.addEventListener("click", () => {
    detail.hidden = !detail.hidden;
    summary.querySelector("button").setAttribute("aria-expanded", !detail.hidden);
  });
}

document.getElementById("filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const rumour of rumours) {
    const text = rumour.querySelector("button span").textContent.toLowerCase();
    rumour.hidden = !words.every((word) => text.includes(word));
  }
  document.getElementById("nothing").hidden = rumours.some((rumour) => !rumour.hidden);
});
