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
  fitTables();
}

for (const header of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}

const MOST_ROWS_AT_FIRST = 100;
const FEWEST_ROWS_TO_SORT_A_LIST = 13;

for (const table of document.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows;
  const columns = Array.from(table.querySelectorAll("th"), (header) => header.textContent.trim());
  for (const cell of table.querySelectorAll("td")) {
    if (columns[cell.cellIndex]) cell.dataset.column = columns[cell.cellIndex];
    // A browser would break a name such as card_not_working in the middle of a word.
    if (cell.matches(".wraps, .prose") && !cell.textContent.includes("=")) {
      const pieces = cell.textContent.match(/[^_]*_+|[^_]+/g);
      cell.replaceChildren(...pieces.flatMap((piece) => [piece, document.createElement("wbr")]));
    }
  }
  table.classList.toggle("long", rows.length >= FEWEST_ROWS_TO_SORT_A_LIST);
  if (rows.length > MOST_ROWS_AT_FIRST) {
    const more = document.createElement("button");
    more.className = "more";
    more.textContent = `Show all ${rows.length.toLocaleString("en")} rows`;
    more.addEventListener("click", () => {
      table.classList.remove("shortened");
      more.remove();
      fitTables();
    });
    table.classList.add("shortened");
    table.parentNode.after(more);
  }
}

function fitTables() {
  const tables = Array.from(document.querySelectorAll("table"));
  for (const table of tables) table.classList.remove("stacked");
  const tooWide = tables.filter((table) => table.offsetWidth > table.parentNode.clientWidth + 1);
  for (const table of tooWide) table.classList.add("stacked");
  for (const table of tables) table.parentNode.classList.add("fitted");
}

// A phone also "resizes" as its address bar hides, and laying out again would then move the page under the reader.
let fittedTo = innerWidth;
addEventListener("resize", () => {
  if (fittedTo !== innerWidth) fitTables();
  fittedTo = innerWidth;
});
addEventListener("toggle", fitTables, true);
fitTables();

// A finger has no hover and misses small dots, so the nearest dot's name is written under the chart.
for (const svg of document.querySelectorAll("svg")) {
  const dots = Array.from(svg.querySelectorAll(".dot"));
  if (!dots.length) continue;
  const name = document.createElement("p");
  name.className = "picked-name";
  svg.after(name);
  svg.addEventListener("click", (event) => {
    const distances = dots.map((dot) => {
      const box = dot.getBoundingClientRect();
      return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    });
    const nearest = dots[distances.indexOf(Math.min(...distances))];
    for (const dot of dots) dot.classList.toggle("picked", dot === nearest);
    name.textContent = nearest.querySelector("title").textContent;
  });
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
