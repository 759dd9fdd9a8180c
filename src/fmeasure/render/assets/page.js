// Starts the page. The other scripts stand before this one, in the same module.

const data = JSON.parse(byId("data").textContent);
const link = startMistakes(data.listing);

for (const table of document.querySelectorAll("#figures table")) {
  makeSortable(table);
  const { leadsTo } = table.parentNode.dataset;
  for (const cell of leadsTo ? table.querySelectorAll("tbody td:first-child") : []) {
    const name = cell.textContent.replace(/ \((up|down|excluded)\)$/, "");
    cell.replaceChildren(link(cell.textContent, { [leadsTo]: name }));
  }
}

const frames = document.querySelectorAll("figure");
const drawPlots = (change) => data.plots.forEach((plot, place) => draw(frames[place], change(plot), link));
if (data.explorer) startExplorer(data.explorer, drawPlots, link);
else drawPlots((plot) => plot);

fitTables(document);
addEventListener("resize", () => fitTables(document));
