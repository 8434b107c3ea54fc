"use strict";
// The rows live in an array and only one page of them in the document, so width costs little.
const byId = (id) => document.getElementById(id);
const table = byId("listing");
const headings = [...table.tHead.rows[0].cells];
const kinds = headings.map((heading) => heading.className);
const filters = [...document.querySelectorAll(".filters button")];
const pageSize = table.tBodies[0].rows.length;
const rows = JSON.parse(byId("rows").textContent).map((cells) => ({
  cells,
  name: cells[kinds.indexOf("name")].toLowerCase(),
  decision: cells[kinds.indexOf("decision")],
  text: cells.filter((_, at) => ["name", "decision", "prose"].includes(kinds[at])).join("\n").toLowerCase(),
}));
const view = { sorted: rows, matching: rows, decision: "", start: 0 };

function rowElement({ cells }) {
  const row = document.createElement("tr");
  cells.forEach((text, at) => {
    const cell = row.insertCell();
    cell.className = kinds[at];
    cell.textContent = text;
    if (kinds[at] === "decision") cell.dataset.decision = text;
  });
  return row;
}

function draw(start = view.start, size = pageSize) {
  const total = view.matching.length;
  const end = Math.min(start + size, total);
  const count = (number) => number.toLocaleString("en");
  const among = total < rows.length ? ` that match, among ${count(rows.length)}` : "";
  table.tBodies[0].replaceChildren(...view.matching.slice(start, end).map(rowElement));
  byId("status").textContent = total
    ? `${count(start + 1)}–${count(end)} of ${count(total)}${among}`
    : "No columns to show.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end === total;
}

function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const found = view.sorted.filter(
    (row) => (!view.decision || row.decision === view.decision) && row.text.includes(query),
  );
  // A short name such as "pH" must not drown among the rows that merely mention it.
  const named = (row) => row.name === query;
  view.matching = [...found.filter(named), ...found.filter((row) => !named(row))];
  view.start = 0;
  draw();
}

function sortBy(at) {
  const current = headings[at].getAttribute("aria-sort");
  const descending = current ? current === "ascending" : kinds[at] === "number";
  const numeric = ["number", "rank"].includes(kinds[at]);
  const compare = numeric
    ? (a, b) => parseFloat(a) - parseFloat(b) || 0
    : new Intl.Collator("en", { numeric: true }).compare;
  const sign = descending ? -1 : 1;
  const filled = rows.filter((row) => row.cells[at] !== "");
  filled.sort((a, b) => sign * compare(a.cells[at], b.cells[at]));
  view.sorted = [...filled, ...rows.filter((row) => row.cells[at] === "")];
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[at].setAttribute("aria-sort", descending ? "descending" : "ascending");
  filter();
}

headings.forEach((heading, at) => heading.addEventListener("click", () => sortBy(at)));
byId("search").addEventListener("input", filter);
for (const button of filters) {
  button.addEventListener("click", () => {
    filters.forEach((other) => other.setAttribute("aria-pressed", other === button));
    view.decision = button.value;
    filter();
  });
}
for (const [id, step] of [["previous", -pageSize], ["next", pageSize]]) {
  byId(id).hidden = rows.length <= pageSize;
  byId(id).addEventListener("click", () => draw((view.start += step)));
}
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  draw(0, Number(document.querySelector(".controls").dataset.printSize));
});
addEventListener("afterprint", () => draw());
document.querySelector(".controls").hidden = false;
draw();
