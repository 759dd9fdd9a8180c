// Tables that sort, and that stack their cells where they are too wide to be read whole.

const collator = new Intl.Collator("en", { numeric: true });
const isBlank = (value) => value === null || value === "" || value === "n/a";

/** The number that a cell starts with, as in "1,200", "< 0.0001", "-0.02 to +0.05" or "0.7-0.9". */
function numberIn(value) {
  if (typeof value === "number") return value;
  const [, below, digits] = /^(< ?)?([-+]?(?:\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|inf))(?=$|,? |-\d+\.)/.exec(value) ?? [];
  return Number(digits?.replaceAll(",", "").replace("inf", "Infinity")) * (below ? 0.999 : 1);
}

/** Items in the order of their values: numbers as numbers, then words, and blanks last in both directions. */
function sortedBy(items, valueOf, sign) {
  const keyed = items.map((item) => {
    const value = valueOf(item), number = numberIn(value);
    return { item, value, number, rank: isBlank(value) ? 2 : +Number.isNaN(number) };
  });
  const compare = (a, b) => (a.rank ? 0 : a.number - b.number) || collator.compare(a.value, b.value);
  return keyed.sort((a, b) => a.rank - b.rank || sign * compare(a, b)).map(({ item }) => item);
}

/** Makes each header a button that asks for ascending, descending and then the first order (sign 0). */
function sortOnClick(table, sort) {
  const headers = [...table.tHead.rows[0].cells];
  const caption = table.createCaption(), original = caption.textContent;
  for (const header of headers) {
    const click = () => {
      const order = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
      for (const other of headers) other.removeAttribute("aria-sort");
      if (order) header.setAttribute("aria-sort", order);
      const before = original && ` (Before sorting: ${original.replace(/[:.]$/, "")}.)`;
      caption.textContent = order ? `Sorted by ${header.textContent}, ${order}.${before}` : original;
      sort(header.cellIndex, { ascending: 1, descending: -1 }[order] ?? 0);
    };
    header.append(html("button", { type: "button", click }, [...header.childNodes]));
  }
}

function makeSortable(table) {
  const body = table.tBodies[0], rows = [...(body?.rows ?? [])];
  if (rows.length < 2) return;
  sortOnClick(table, (column, sign) =>
    body.append(...(sign ? sortedBy(rows, (row) => row.cells[column].textContent, sign) : rows)));
}

function tableOf(caption, header, rows) {
  const line = (tag, cells) =>
    html("tr", {}, cells.map((cell, place) => html(tag, place ? {} : { style: "text-align:left" }, cell)));
  const parts = [html("thead", {}, line("th", header)), html("tbody", {}, rows.map((row) => line("td", row)))];
  return html("div", { class: "table" }, html("table", {}, html("caption", {}, caption), parts));
}

const PRINTED_WIDTH = 900; // What fits across a sheet at the print size, in pixels at the screen size.

/** Gives each cell its column's name, and stacks the tables that would be cut off on screen or on paper. */
function fitTables(within) {
  for (const table of within.querySelectorAll("table")) {
    const names = [...table.tHead.rows[0].cells].map((header) => header.textContent);
    for (const cell of table.querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
    table.className = "narrowest";
    const needed = table.offsetWidth, room = table.closest("figure, section").clientWidth;
    table.className = needed > room ? "stacked" : needed > PRINTED_WIDTH ? "stacked-in-print" : "";
  }
}
