// Sorts, searches and pages the main table. Only one page of rows is in the document at a time,
// which keeps it quick, and the data only ever become text nodes.

const byId = (id) => document.getElementById(id);
const { columns, details, significant } = JSON.parse(byId("data").textContent);
const table = byId("listing");
const headings = [...table.tHead.rows[0].cells];
const pageRows = Number(table.dataset.pageRows);
const marked = new Set(significant);
const allRows = [...columns[0].cells.keys()];
const collator = new Intl.Collator("en", { numeric: true });

let sorted = allRows;
let matching = allRows;
let start = 0;
let searchTexts;

function append(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

const classOf = (column) => (column.is_number ? "number" : "");

// So that a cell can be used from the keyboard.
function makeButton(cell) {
  const text = cell.textContent;
  cell.replaceChildren();
  return append(cell, "button", text);
}

function appendDetail(parent, { title, columns, starts }, row) {
  const own = columns
    .map((column) => ({ ...column, cells: column.cells.slice(starts[row], starts[row + 1]) }))
    .filter((column) => column.cells.some(Boolean));
  if (!own.length) return;
  const inner = append(parent, "table");
  append(inner, "caption", title);
  const head = append(inner, "tr");
  for (const column of own) append(head, "th", column.title, classOf(column));
  for (const index of own[0].cells.keys()) {
    const line = append(inner, "tr");
    for (const column of own) append(line, "td", column.cells[index], classOf(column));
  }
}

function toggleDetails(line, button, row) {
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) return line.nextSibling.remove();
  const opened = table.insertRow(line.rowIndex + 1);
  opened.className = "details";
  const cell = append(opened, "td");
  cell.colSpan = columns.length;
  for (const detail of details) appendDetail(cell, detail, row);
}

function showPage(first) {
  start = first;
  const page = matching.slice(start, start + pageRows);
  table.tBodies[0].replaceChildren();
  for (const row of page) {
    const line = append(table.tBodies[0], "tr", "", marked.has(row) ? "significant" : "");
    for (const column of columns) append(line, "td", column.cells[row], classOf(column));
    const button = makeButton(line.cells[0]);
    button.setAttribute("aria-expanded", false);
    line.addEventListener("click", (event) => {
      const isSelecting = event.target !== button && !getSelection().isCollapsed;
      if (!isSelecting) toggleDetails(line, button, row);
    });
  }
  const [from, to, total] = [start + 1, start + page.length, matching.length].map((count) =>
    count.toLocaleString("en"),
  );
  byId("shown").textContent = page.length ? `${from} to ${to} of ${total}` : "No row matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + pageRows >= matching.length;
}

// A row matches if it has every word. One whose whole name was typed comes first.
function search() {
  const query = byId("search").value.trim().toLowerCase();
  matching = byId("only-significant")?.checked ? sorted.filter((row) => marked.has(row)) : sorted;
  if (query) {
    const searched = columns[0].is_number ? columns : columns.filter((each) => !each.is_number);
    searchTexts ??= allRows.map((row) =>
      searched.map((column) => column.cells[row].toLowerCase()).join("\n"),
    );
    const words = query.split(/\s+/);
    const isNamed = (row) => words.concat(query).includes(columns[0].cells[row].toLowerCase());
    matching = matching
      .filter((row) => words.every((word) => searchTexts[row].includes(word)))
      .sort((a, b) => isNamed(b) - isNamed(a));
  }
  showPage(0);
}

// Empty cells go last either way. Ties keep the first order, which for p-values is the exact one.
function sortBy(index) {
  const { cells, is_number } = columns[index];
  const sign = headings[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const keys = is_number ? cells.map((text) => parseFloat(text.replace(/[≤,]/g, ""))) : cells;
  const compare = is_number ? (a, b) => a - b : collator.compare;
  sorted = allRows
    .filter((row) => cells[row])
    .sort((a, b) => sign * (compare(keys[a], keys[b]) || a - b))
    .concat(allRows.filter((row) => !cells[row]));
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  search();
}

headings.forEach((heading, index) => {
  makeButton(heading);
  heading.addEventListener("click", () => sortBy(index));
});
byId("controls").addEventListener("input", search);
byId("previous").addEventListener("click", () => showPage(start - pageRows));
byId("next").addEventListener("click", () => showPage(start + pageRows));
byId("controls").hidden = false;
search();
