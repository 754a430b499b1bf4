// On a narrow screen, a table that does not fit becomes a list: each row a block, with each value
// under its column's name. A map (.heat) means nothing in that form, so it scrolls.
"use strict";

const narrow = matchMedia("(max-width: 60rem)");

function nameCells(table) {
  const [head, ...rows] = table.rows;
  const names = [...head.cells].flatMap((cell) => Array(cell.colSpan).fill(cell.textContent.trim()));
  for (const row of rows) {
    let column = 0;
    for (const cell of row.cells) {
      cell.dataset.name = names[column] ?? "";
      column += cell.colSpan;
      if (!cell.textContent.trim() && !cell.querySelector("input, button")) cell.classList.add("blank");
    }
    const named = [...row.cells].find((cell) => cell.dataset.name);
    if (named && !named.matches(".number")) named.classList.add("subject");
  }
  table.classList.add("named");
}

function fit(table) {
  table.classList.remove("stacked");
  const frame = table.parentElement;
  if (!narrow.matches || frame.scrollWidth <= frame.clientWidth) return;
  if (!table.matches(".named")) nameCells(table);
  table.classList.add("stacked");
}

const tables = document.querySelectorAll(".scroll > table:not(.heat):has(tr:first-child > th + th)");
let width = innerWidth;
tables.forEach(fit);
// A phone's address bar changes only the height, and a new layout then would make the page jump.
addEventListener("resize", () => {
  if (width !== innerWidth) tables.forEach(fit);
  width = innerWidth;
});
document.addEventListener(
  "toggle",
  ({ target }) => tables.forEach((table) => target.contains(table) && fit(table)),
  true,
);
