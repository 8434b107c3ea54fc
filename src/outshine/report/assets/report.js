"use strict";
// The rows live in an array and only one page of them in the document, so width costs little.
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const table = byId("listing");
const headings = [...table.tHead.rows[0].cells];
const kinds = headings.map((heading) => heading.className);
const filters = [...document.querySelectorAll(".filters button")];
const data = JSON.parse(byId("rows").textContent);
const rows = data.rows.map((cells, index) => ({
  cells,
  index,
  name: cells[kinds.indexOf("name")].toLowerCase(),
  text: cells.filter((_, at) => ["name", "decision", "prose"].includes(kinds[at])).join("\n").toLowerCase(),
}));
const view = { sorted: rows, matching: rows, allowed: null, page: 1 };

function rowElement({ cells }) {
  const row = document.createElement("tr");
  cells.forEach((text, at) => {
    const cell = row.insertCell();
    cell.className = kinds[at];
    cell.textContent = text;
    cell.dataset.label = headings[at].textContent;
    if (kinds[at] === "decision") cell.dataset.decision = text;
  });
  return row;
}

function draw(start, size) {
  const total = view.matching.length;
  const end = Math.min(start + size, total);
  const among = total < rows.length ? ` that match, among ${count(rows.length)}` : "";
  table.tBodies[0].replaceChildren(...view.matching.slice(start, end).map(rowElement));
  byId("status").textContent = total
    ? `${count(start + 1)}–${count(end)} of ${count(total)}${among}`
    : "No columns to show.";
}

function turnTo(page) {
  const last = Math.max(1, Math.ceil(view.matching.length / data.pageRows));
  view.page = Math.min(Math.max(Math.round(page) || 1, 1), last);
  Object.assign(byId("page"), { max: last, value: view.page });
  byId("pages").hidden = last === 1;
  byId("first").disabled = byId("previous").disabled = view.page === 1;
  byId("last").disabled = byId("next").disabled = view.page === last;
  draw((view.page - 1) * data.pageRows, data.pageRows);
}

function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const found = view.sorted.filter(
    (row) => (!view.allowed || view.allowed.has(row.index)) && row.text.includes(query),
  );
  // A short name such as "pH" must not drown among the rows that merely mention it.
  const distance = (row) => (row.name === query ? 0 : row.name.includes(query) ? 1 : 2);
  view.matching = query ? found.sort((a, b) => distance(a) - distance(b)) : found;
  turnTo(1);
}

function sortBy(at) {
  const current = headings[at].getAttribute("aria-sort");
  const descending = current ? current === "ascending" : kinds[at] === "number";
  const keys = data.keys[at];
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = keys.length
    ? (a, b) => keys[a.index] - keys[b.index]
    : (a, b) => collator.compare(a.cells[at], b.cells[at]);
  const filled = rows.filter((row) => row.cells[at] !== "");
  filled.sort((a, b) => (descending ? -1 : 1) * compare(a, b));
  view.sorted = [...filled, ...rows.filter((row) => row.cells[at] === "")];
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[at].setAttribute("aria-sort", descending ? "descending" : "ascending");
  filter();
}

function download(href, name) {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function asPng(image) {
  const scale = 4; // nearly 400 dots to the inch
  const size = { width: scale * image.naturalWidth, height: scale * image.naturalHeight };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return canvas.toDataURL("image/png");
}

async function copy(text, button) {
  const label = button.textContent;
  const outcome = navigator.clipboard?.writeText(text) ?? Promise.reject();
  button.textContent = await outcome.then(() => "Copied", () => "Not allowed here: download it");
  button.disabled = true;
  setTimeout(() => Object.assign(button, { textContent: label, disabled: false }), 1500);
}

for (const group of document.querySelectorAll(".take")) {
  const { text, file } = group.dataset;
  const image = group.closest("figure")?.querySelector("img");
  const actions = {
    copy: (button) => copy(text, button),
    // The byte order mark tells Excel that the text is UTF-8.
    text: () => download(URL.createObjectURL(new Blob([file.endsWith(".tsv") ? "\ufeff" : "", text, "\n"])), file),
    svg: () => download(image.src, `${file}.svg`),
    png: () => download(asPng(image), `${file}.png`),
  };
  for (const button of group.children) button.addEventListener("click", () => actions[button.value](button));
  group.hidden = false;
}

headings.forEach((heading, at) => heading.addEventListener("click", () => sortBy(at)));
byId("search").addEventListener("input", filter);
for (const button of filters) {
  button.addEventListener("click", () => {
    filters.forEach((other) => other.setAttribute("aria-pressed", other === button));
    view.allowed = button.value ? new Set(data.filters[button.value]) : null;
    filter();
  });
}
byId("first").addEventListener("click", () => turnTo(1));
byId("previous").addEventListener("click", () => turnTo(view.page - 1));
byId("page").addEventListener("change", () => turnTo(byId("page").valueAsNumber));
byId("next").addEventListener("click", () => turnTo(view.page + 1));
byId("last").addEventListener("click", () => turnTo(Infinity));
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  draw(0, data.printedRows);
  const printed = table.tBodies[0].rows.length;
  byId("unprinted").textContent = printed < rows.length
    ? `Only ${count(printed)} of ${count(rows.length)} rows are printed. All are in ${data.file}.`
    : "";
});
addEventListener("afterprint", () => {
  byId("unprinted").textContent = "";
  turnTo(view.page);
});
document.querySelector(".controls").hidden = false;
turnTo(1);
