// The figures at a reader's choice, from the counts of an `Explorer` (render/interactive.py).
//
// A choice has `stops`, the index of each label's threshold or null for the result's own decisions; `label`,
// the index of the selected label or null for all; `prices`; and `budget`.

const indexes = (items) => items.map((_, index) => index);
const selected = (explorer, choice) => (choice.label === null ? indexes(explorer.labels) : [choice.label]);

/** The library's measures for some labels and groups together. */
function figuresOf(explorer, choice, labels = selected(explorer, choice), groups = indexes(explorer.weight)) {
  const counts = labels.map((label) => {
    const stop = choice.stops[label], decided = stop === null ? explorer.reported : explorer.swept;
    const total = (name) => (decided[name] ? sum(groups.map((group) => decided[name][label][group][stop ?? 0])) : 0);
    return { tp: total("tp"), fp: total("fp"), fn: total("fn"), rowCost: total("row_cost") };
  });
  const [tp, fp, fn, rowCost] = ["tp", "fp", "fn", "rowCost"].map((name) => sum(counts.map((own) => own[name])));
  // A share of nothing is 0 for a class that occurs, and undefined for one that does not.
  const share = (part, whole) => (whole ? part / whole : tp + fp + fn ? 0 : NaN);
  const f1 = (own) => own.tp / (own.tp + own.fp / 2 + own.fn / 2);
  const defined = counts.map(f1).filter(isNumber), { miss, false_alarm, alert } = choice.prices;
  const cost = rowCost + miss * fn + false_alarm * fp + alert * (tp + fp);
  const weight = sum(groups.map((group) => explorer.weight[group]));
  const pooled = { tp, fp, fn, alerts: tp + fp, precision: share(tp, tp + fp), recall: share(tp, tp + fn) };
  const figures = { ...pooled, f1: f1(pooled), cost, mean_cost: cost / weight };
  if (explorer.positive !== null) {
    const negatives = sum(groups.map((group) => explorer.negatives[group]));
    return { ...figures, tn: Math.max(negatives - fp, 0), fpr: fp / negatives, alert_rate: (tp + fp) / weight };
  }
  const fpr = explorer.negatives ? fp / (weight * labels.length - tp - fn) : NaN;
  return { ...figures, fpr, macro_f1: explorer.labels[0] === "" ? undefined : sum(defined) / defined.length };
}

/** A measure by the library's name for it, or undefined if the page cannot work it out. */
function measured(explorer, choice, name, groups) {
  const [, stem, label] = /^([^[]*)(?:\[(.*)\])?$/s.exec(name), place = explorer.labels.indexOf(label);
  if (label !== undefined) return place < 0 ? undefined : figuresOf(explorer, choice, [place], groups)[stem];
  const figures = figuresOf(explorer, choice, indexes(explorer.labels), groups);
  if (explorer.positive !== null || ["cost", "mean_cost", "macro_f1"].includes(stem)) return figures[stem];
  return stem.startsWith("micro_") ? figures[stem.slice("micro_".length)] : undefined;
}

/** The choice with the selected labels at one threshold. */
const movedTo = (choice, stop) =>
  ({ ...choice, stops: choice.stops.map((own, label) => (choice.label === null || choice.label === label ? stop : own)) });

/** The figures of the selected labels at every threshold. */
const sweep = (explorer, choice) =>
  explorer.thresholds.map((threshold, stop) => ({ threshold, ...figuresOf(explorer, movedTo(choice, stop)) }));

/** The one threshold of the selected labels, or null if they have none or several. */
function thresholdOf(explorer, choice, labels = selected(explorer, choice)) {
  const each = labels.map((label) => explorer.thresholds[choice.stops[label]] ?? explorer.in_use[label]);
  return each.every((threshold) => threshold === each[0]) ? each[0] : null;
}

/** A plot's description at a choice, or null if it shows decisions that the page cannot work out. */
function followed(plot, explorer, choice, swept, moved) {
  if (plot.x_names?.length) return moved ? followedPeriods(plot, explorer, choice) : plot;
  if (plot.type === "CurvePlot") return followedCurves(plot, explorer, choice, swept, moved);
  if (!moved) return plot;
  if (plot.type === "MatrixPlot") {
    if (explorer.positive === null || plot.names.length !== 2) return null;
    const { tp, fp, fn, tn } = figuresOf(explorer, choice);
    const counts = explorer.positive ? [[tn, fp], [fn, tp]] : [[tp, fn], [fp, tn]];
    return { ...plot, counts, shade: counts.map((row) => row.map((count) => count / sum(row) || 0)) };
  }
  const ofGroup = (name) => inGroup(explorer, choice, plot.measure, name);
  const ofClass = (name) => measured(explorer, choice, `${plot.measure}[${name}]`);
  const value = plot.names.map(plot.leads_to === "group" ? ofGroup : ofClass);
  if (value.includes(undefined)) return null;
  const reference = plot.reference === null ? null : measured(explorer, choice, plot.measure);
  return { ...plot, value, low: [], high: [], reference, x_label: `${plot.measure} at your choice, without intervals` };
}

const inGroup = (explorer, choice, measure, name) =>
  (explorer.groups.includes(name) ? measured(explorer, choice, measure, [explorer.groups.indexOf(name)]) : undefined);

/** A measure over time. Its band and its marks need intervals, so only the line is left. */
function followedPeriods(plot, explorer, choice) {
  const y = plot.x_names.map((name) => inGroup(explorer, choice, plot.y_label, name));
  const line = { ...plot.layers.find((layer) => layer.type === "Line"), y };
  return y.includes(undefined) ? null : { ...plot, title: `${plot.y_label} over time, at your choice`, layers: [line] };
}

function followedCurves(plot, explorer, choice, swept, moved) {
  const traces = plot.layers.some((layer) => layer.type === "Line" && layer.follows);
  if (plot.layers.some((layer) => layer.follows?.y === "cost") && !isPriced(choice)) return null;
  const layers = plot.layers.flatMap((layer) => {
    if (layer.type === "Vertical") return [];
    if (!layer.follows) return [layer];
    const { x, y, label } = layer.follows;
    if (layer.type === "Line") {
      const height = (at) => (y === "precision" && !at.alerts ? NaN : at[y]);
      return [{ ...layer, x: swept.map((at) => at[x]), y: swept.map(height) }];
    }
    const at = (name) => measured(explorer, choice, `${name}[${label}]`);
    return [moved ? { ...layer, x: at(x), y: at(y) } : layer];
  });
  const threshold = thresholdOf(explorer, choice);
  if (traces && threshold !== null) layers.push({ type: "Vertical", x: threshold, name: `threshold ${threshold}` });
  const scope = traces && choice.label !== null ? `, for ${explorer.labels[choice.label]}` : "";
  return { ...plot, layers, title: (moved ? plot.title.replace("as predicted", "your choice") : plot.title) + scope };
}

const isPriced = (choice) => Object.values(choice.prices).some((price) => price !== 0);
