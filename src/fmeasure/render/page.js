"use strict";

for (const header of document.querySelectorAll("th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  button.addEventListener("click", () => sortBy(header));
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  if (!body) return;
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const words = header.style.textAlign === "left";
  const cell = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => parseFloat(cell(row).replaceAll(",", ""));
  const order = (a, b) => words
    ? sign * cell(a).localeCompare(cell(b), "en", { numeric: true })
    // Rows without a figure stay last in both directions.
    : isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  body.append(...[...body.rows].sort(order));
}

const slider = document.getElementById("threshold");
if (slider) {
  const stops = JSON.parse(document.getElementById("stops").textContent);
  const show = () => {
    const figures = stops[slider.value];
    document.querySelectorAll("dd").forEach((output, place) => { output.textContent = figures[place]; });
    slider.setAttribute("aria-valuetext", figures[0]);
  };
  slider.addEventListener("input", show);
  show();
}
