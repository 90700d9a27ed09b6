"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

// A cell's number, also from text such as "<0.001" or "0.81 to 0.85", or else its text.
function keyOf(cell) {
  const text = cell.textContent.trim();
  const number = /^<?(-?\d+(?:\.\d+)?)(?: to -?[\d.]+|%)?$/.exec(text);
  if (cell.dataset.value) return Number(cell.dataset.value);
  return number ? Number(number[1]) - (text[0] === "<" ? 1e-12 : 0) : text;
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const kind = (key) => (typeof key === "number" ? 0 : key ? 1 : 2); // Blanks stay last either way.
  const rows = Array.from(body.rows, (row) => [keyOf(row.cells[header.cellIndex]), row]);
  rows.sort(([a], [b]) => kind(a) - kind(b) || sign * (kind(a) ? collator.compare(a, b) : a - b));
  for (const [, row] of rows) body.append(row);
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const header of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
