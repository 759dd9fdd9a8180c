// The list of mistakes of a `Listing` (render/interactive.py), with its filters and search.

const ROWS_AT_A_TIME = 50;

/** Builds the list, and returns `link(words, filters)`, which makes a button that leads to some mistakes. */
function startMistakes(listing) {
  if (!listing?.columns[0]?.length) return (words) => words;
  const { header, columns, facets } = listing, section = byId("mistakes"), all = indexes(columns[0]);
  const plain = (cell) => (Array.isArray(cell) ? cell.map(([text]) => text).join("") : cell);
  const written = (cell) => (typeof cell === "number" && !Number.isInteger(cell) ? +cell.toPrecision(8) : cell) ?? "";
  const piece = ([text, inTruth, inPrediction]) => (inTruth || inPrediction
    ? html("mark", { class: `${inTruth ? "true" : ""} ${inPrediction ? "pred" : ""}` }, text) : text);
  const shown = (cell) => (Array.isArray(cell) ? cell.map(piece) : String(written(cell)));
  const texts = all.map((row) => columns.map((cells) => written(plain(cells[row]))).join("\n").toLowerCase());
  let order = all, most = ROWS_AT_A_TIME;

  const values = new Map(Object.entries(facets).map(([name, each]) => [name, new Set(each.flat())]));
  const filters = [...values].map(([name, own]) => html(
    "select", { name }, new Option("any", "any"),
    // The prefix keeps a class that is called "any" apart from no filter.
    [...own].sort(collator.compare).map((value) => new Option(value, `=${value}`)),
  ));
  const search = html("input", { type: "search", name: "search" });
  const count = html("p", { role: "status" });
  const more = html("button", { type: "button", click: () => show(most * 4) }, "Show more");
  const frame = tableOf("", header, []), table = frame.firstChild;

  function show(rows = ROWS_AT_A_TIME) {
    const words = search.value.toLowerCase().split(/\s+/), set = filters.filter(({ value }) => value !== "any");
    const found = order.filter((row) => words.every((word) => texts[row].includes(word))
      && set.every(({ name, value }) => facets[name][row].includes(value.slice(1))));
    most = rows;
    table.tBodies[0].replaceChildren(...found.slice(0, most).map((row) =>
      html("tr", {}, columns.map((cells) => html("td", {}, shown(cells[row]))))));
    more.hidden = found.length <= most;
    const matching = found.length < all.length ? ` that match, of the ${amount(all.length)} on this page` : "";
    count.textContent = `Showing ${amount(Math.min(most, found.length))} of ${amount(found.length)}${matching}.`;
    fitTables(section);
  }

  sortOnClick(table, (column, sign) => {
    order = sign ? sortedBy(all, (row) => plain(columns[column][row]), sign) : all;
    show(most);
  });
  const fields = [...filters, search].map((field) => html("label", {}, field.name, field));
  const submit = (event) => event.preventDefault();
  section.append(html("form", { class: "fields", autocomplete: "off", input: () => show(), submit }, fields));
  if (columns.some((cells) => cells.some(Array.isArray))) {
    section.append(html("p", {}, piece(["The true item", true, false]), " and ", piece(["the predicted one", false, true]), "."));
  }
  section.append(count, frame, more);
  show();
  // A page that is only its list prints all of it. Elsewhere the count says how many rows are printed.
  if (!byId("figures")) addEventListener("beforeprint", () => show(Infinity));

  return (words, wanted) => {
    if (!Object.entries(wanted).every(([name, value]) => values.get(name)?.has(value))) return words;
    const click = () => {
      for (const filter of filters) filter.value = filter.name in wanted ? `=${wanted[filter.name]}` : "any";
      search.value = "";
      show();
      section.scrollIntoView();
      section.firstChild.focus();
    };
    const title = `Show the mistakes with ${Object.entries(wanted).map((pair) => pair.join(" ")).join(" and ")}`;
    return html("button", { type: "button", class: "link", title, click }, words);
  };
}
