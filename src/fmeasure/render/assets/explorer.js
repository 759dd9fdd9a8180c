// The controls. Every change makes a new choice, and all that depends on it is drawn from that one value.

const TILES = {
  tp: "caught", fn: "missed", fp: "false alerts", alerts: "alerts",
  precision: "precision", recall: "recall", f1: "F1", macro_f1: "macro F1", cost: "cost",
};
const COUNTS = ["tp", "fn", "fp", "alerts"];
const holds = (value, operator, limit) => isNumber(value) && operator.includes(value > limit ? ">" : value < limit ? "<" : "=");

function startExplorer(explorer, drawPlots, link) {
  const { thresholds, labels } = explorer, several = labels.length > 1;
  const first = {
    stops: labels.map(() => (explorer.reported ? null : thresholds.length >> 1)),
    label: null, prices: explorer.prices, budget: null,
  };
  const mark = JSON.stringify([first, thresholds.length, explorer.weight]);
  let choice, swept, sweptFor;

  const nearest = (value) => indexes(thresholds).reduce((best, stop) =>
    (Math.abs(thresholds[stop] - value) < Math.abs(thresholds[best] - value) ? stop : best));
  const affordable = () => indexes(swept).filter((stop) => swept[stop].alerts <= (choice.budget ?? Infinity));
  const written = (name, value) => (COUNTS.includes(name) ? amount(value) : figure(value));
  const shownNames = () => Object.keys(TILES).filter((name) => name !== "cost" || isPriced(choice));

  function choose(next, remark = "") {
    choice = next;
    const needs = JSON.stringify([choice.label, choice.prices]);
    if (needs !== sweptFor) [swept, sweptFor] = [sweep(explorer, choice), needs];
    const moved = choice.stops.some((stop) => stop !== null)
      || Object.keys(choice.prices).some((name) => choice.prices[name] !== first.prices[name]);
    document.body.classList.toggle("moved", moved && Boolean(explorer.reported));
    showControls(moved, remark);
    showFigures(moved);
    drawPlots((plot) => followed(plot, explorer, choice, swept, moved));
  }

  function showControls(moved, remark) {
    const threshold = thresholdOf(explorer, choice);
    byId("label").value = choice.label ?? "";
    byId("typed").value = threshold ?? "";
    byId("typed").placeholder = several ? "differs" : "as predicted";
    byId("threshold").value = threshold === null ? thresholds.length >> 1 : nearest(threshold);
    byId("threshold").setAttribute("aria-valuetext", threshold ?? "none");
    byId("budget").value = choice.budget ?? "";
    for (const [name, price] of Object.entries(choice.prices)) byId(name).value = price ?? "";
    byId("cheapest").disabled = !isPriced(choice);
    const state = moved
      ? "Your choice, on these rows and without intervals. A threshold picked by its figures tends to do worse on new rows."
      : "The result's own decisions.";
    byId("status").textContent = `${remark} ${state}`.trim();
  }

  function showFigures(moved) {
    const figures = figuresOf(explorer, choice), pooled = explorer.positive === null && choice.label === null;
    const names = shownNames().filter((name) => name !== "macro_f1" || (pooled && several));
    const title = (name) => (pooled && ["precision", "recall", "f1"].includes(name) ? "micro " : "") + TILES[name];
    byId("tiles").replaceChildren(...names.map((name) =>
      html("div", {}, html("dt", {}, title(name)), html("dd", { "data-measure": name }, written(name, figures[name])))));

    const verdict = (text, met) => html("li", { class: met ? "pass" : "fail" }, `${text}: ${met ? "met" : "NOT met"}`);
    const limits = explorer.limits.map(({ text, measure, operator, number }) => {
      const value = measure ? measured(explorer, choice, measure) : undefined;
      return value === undefined ? html("li", {}, `${text}: not checked here`) : verdict(text, holds(value, operator, number));
    });
    if (choice.budget !== null) limits.push(verdict(`budget of ${choice.budget}`, figures.alerts <= choice.budget));
    byId("limits").replaceChildren(...(moved || choice.budget !== null ? limits : []));

    const cells = (own, shown) => shown.map((name) => written(name, own[name]));
    const ofOne = names.filter((name) => name !== "macro_f1"), tables = [];
    if (moved && several) {
      const rows = labels.map((name, label) => [
        link(name, { class: name }), String(thresholdOf(explorer, choice, [label]) ?? ""),
        ...cells(figuresOf(explorer, choice, [label]), ofOne),
      ]);
      tables.push(tableOf("Each label, at your choice:", ["label", "threshold", ...ofOne.map((name) => TILES[name])], rows));
    }
    if (moved && explorer.groups.length) {
      const rows = explorer.groups.map((name, group) =>
        [link(name, { group: name }), ...cells(figuresOf(explorer, choice, undefined, [group]), names)]);
      const scope = choice.label === null ? "" : ` for ${labels[choice.label]}`;
      tables.push(tableOf(`Each group${scope}, at your choice:`, [explorer.by, ...names.map(title)], rows));
    }
    byId("tried").replaceChildren(...tables);
    byId("tried").querySelectorAll("table").forEach(makeSortable);
    fitTables(byId("tried"));
  }

  /** Calls `use` with the number that is typed into a field, or null if it is left empty. */
  function onNumber(id, use) {
    byId(id).addEventListener("change", ({ target }) => {
      if (target.validity.valid) use(target.value === "" ? null : target.valueAsNumber);
      else choose(choice, id === "typed" ? "Type a number." : "Type a number of zero or more.");
    });
  }
  const moveWithinBudget = (pick) => {
    const stops = affordable();
    if (stops.length) choose(movedTo(choice, pick(stops)));
    else choose(choice, "No threshold that this page holds stays within the budget.");
  };

  byId("threshold").max = thresholds.length - 1;
  byId("threshold").addEventListener("input", ({ target }) => choose(movedTo(choice, +target.value)));
  onNumber("typed", (value) => {
    if (value === null) return choose(choice);
    const stop = nearest(value), inexact = `${thresholds[stop]} is the nearest threshold to ${value} that this page holds.`;
    choose(movedTo(choice, stop), thresholds[stop] === value ? "" : inexact);
  });
  onNumber("budget", (budget) => {
    choice = { ...choice, budget };
    if (budget === null) choose(choice);
    else moveWithinBudget((stops) => stops[0]);
  });
  for (const [name, price] of Object.entries(explorer.prices)) {
    if (price === null) Object.assign(byId(name), { disabled: true, placeholder: "by row" });
    onNumber(name, (value) => choose({ ...choice, prices: { ...choice.prices, [name]: value ?? 0 } }));
  }
  byId("cheapest").addEventListener("click", () =>
    moveWithinBudget((stops) => stops.reduce((best, stop) => (swept[stop].cost <= swept[best].cost ? stop : best))));
  byId("back").addEventListener("click", () => choose(first));
  byId("label-field").hidden = !several;
  byId("label").append(new Option("all labels", ""), ...labels.map((name, label) => new Option(name, label)));
  byId("label").addEventListener("change", ({ target }) =>
    choose({ ...choice, label: target.value === "" ? null : +target.value, budget: null }));

  byId("explore").append(html("div", { id: "tried" }));
  const stays = "These stay as in the result. They do not follow your threshold or prices.";
  for (const id of ["figures", "mistakes"]) byId(id)?.firstChild.after(html("p", { class: "note when-moved" }, stays));

  // The choice is kept in the history. On going back, it overrules whatever the browser put in the fields.
  for (const event of ["change", "click"]) {
    byId("controls").addEventListener(event, () => history.replaceState({ mark, choice }, ""));
  }
  addEventListener("pageshow", () => choose(choice));
  choose(history.state?.mark === mark ? history.state.choice : first);
}
