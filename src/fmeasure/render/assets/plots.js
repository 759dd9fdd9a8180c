// Draws the three kinds of plot that render/plots.py describes. `link(words, filters)` leads to mistakes.

const MOST_INTERVALS = 40;
const colour = (series) => `var(--series-${series % 7})`;

/** An axis over some values: round ticks, and the place of a value from 0 to 1. */
function axis(values, range, ticksWanted = 5) {
  const finite = values.filter(isNumber);
  let low = range === "data" ? finite.reduce((a, b) => Math.min(a, b), Infinity) : 0;
  let high = range === "unit" ? 1 : finite.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!(high > low)) [low, high] = isNumber(low) ? [low, low + (Math.abs(low) || 1)] : [0, 1];
  const rough = (high / 2 - low / 2) / (ticksWanted / 2), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  const ticks = Array.from({ length: ticksWanted + 1 }, (_, i) => (first + i) * step);
  return { ticks: ticks.filter((tick) => tick <= high + step * 1e-9), at: (v) => (v - low) / (high - low) };
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

function drawCurves(plot) {
  const [width, height, left, right, top, bottom] = [380, 290, 54, 352, 10, 248];
  const across = axis(plot.layers.flatMap((layer) => layer.x), plot.x_range, plot.x_names.length ? 3 : 5);
  const xTicks = across.ticks.filter((tick) => !plot.x_names.length || tick in plot.x_names);
  const up = axis(plot.layers.flatMap((layer) => layer.y ?? [layer.low ?? [], layer.high ?? []].flat()), plot.y_range);
  const x = (value) => +(left + across.at(value) * (right - left)).toFixed(1);
  const y = (value) => +(bottom - up.at(value) * (bottom - top)).toFixed(1);
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);

  function path(xs, ys, steps) {
    const points = xs.map((value, i) => [value, ys[i]]).filter((point) => point.every(isNumber));
    const to = (a, b) => ({ pre: `V${b}H${a}`, post: `H${a}V${b}` })[steps] ?? `L${a} ${b}`;
    return points.map(([a, b], i) => (i ? to(x(a), y(b)) : `M${x(a)} ${y(b)}`)).join("");
  }
  const dot = (a, b, r, series, attributes = {}) =>
    isNumber(a) && isNumber(b) ? [svg("circle", { cx: x(a), cy: y(b), r, fill: colour(series), ...attributes })] : [];
  const shapes = {
    Line: (line) => [
      svg("path", { d: path(line.x, line.y, line.steps), class: line.emphasis, stroke: colour(line.series) }),
      ...(line.dotted ? line.x.flatMap((value, i) => dot(value, line.y[i], 3, line.series)) : []),
    ],
    Guide: (guide) => [
      svg("path", { d: path(guide.x, guide.y), class: "guide" }),
      text(guide.name, { x: x(guide.x.at(-1)), y: y(guide.y.at(-1)) + 11, "text-anchor": "end" }),
    ],
    Point: (point) => dot(point.x, point.y, 6, point.series, { class: "point" }),
    Bubbles: ({ x: xs, y: ys, weight, series }) =>
      xs.flatMap((value, i) => dot(value, ys[i], Math.sqrt(4 + (32 * weight[i]) / Math.max(...weight)), series)),
    Band: ({ x: xs, low, high }) =>
      [svg("path", { d: path([...xs, ...xs.toReversed()], [...low, ...high.toReversed()]), class: "band" })],
    Vertical: (line) => [svg("path", { d: `M${x(line.x)} ${top}V${bottom}`, class: "vertical" })],
  };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": plot.title },
    svg("path", { d: `M${left} ${top}V${bottom}H${right}`, class: "axis" }),
    xTicks.map((tick) => text(plot.x_names[tick] ?? compact.format(tick), { x: x(tick), y: bottom + 16 })),
    up.ticks.map((tick) => text(compact.format(tick), { x: left - 6, y: y(tick) + 4, "text-anchor": "end" })),
    text(plot.x_label, { x: (left + right) / 2, y: height - 6 }),
    text(plot.y_label, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }),
    plot.layers.flatMap((layer) => shapes[layer.type](layer)),
  );
  const key = (layer) => `--key:${"series" in layer ? colour(layer.series) : "var(--rule)"}`;
  const named = plot.layers.filter((layer) => layer.name && layer.type !== "Guide");
  return [picture, html("ul", { class: "legend" }, named.map((layer) => html("li", { style: key(layer) }, layer.name)))];
}

function drawIntervals(plot, link) {
  const names = plot.names.slice(0, MOST_INTERVALS);
  const shown = [plot.value, plot.low, plot.high].flatMap((values) => values.slice(0, MOST_INTERVALS));
  const scale = axis([...shown, plot.reference], "data", 4);
  const mark = (kind, from, to = from) => {
    const style = `left:${100 * scale.at(from)}%;right:${100 - 100 * scale.at(to)}%`;
    return isNumber(from) && isNumber(to) ? [html("span", { class: kind, style })] : [];
  };
  const rows = names.flatMap((name, i) => [
    html("div", {}, link(name, { [plot.leads_to]: name })),
    html("div", { class: "track" },
      mark("reference", plot.reference), mark("range", plot.low[i], plot.high[i]), mark("value", plot.value[i])),
    html("div", { class: "number" }, figure(plot.value[i])),
  ]);
  const ticks = scale.ticks.map((tick) => html("span", { style: `left:${100 * scale.at(tick)}%` }, compact.format(tick)));
  const some = names.length < plot.names.length ? `; the first ${names.length} of ${amount(plot.names.length)}` : "";
  return [
    html("div", { class: "intervals" }, rows, html("div"), html("div", { class: "ticks" }, ticks)),
    html("p", { class: "small" }, plot.x_label + some),
  ];
}

function drawMatrix(plot, link) {
  const rows = plot.names.map((truth, i) => [
    truth,
    ...plot.names.map((prediction, j) => {
      const count = plot.counts[i][j];
      return count && i !== j ? link(amount(count), { truth, prediction }) : amount(count);
    }),
  ]);
  const matrix = tableOf("", [`${plot.y_label} ↓ ${plot.x_label} →`, ...plot.names], rows);
  matrix.classList.add("matrix");
  matrix.querySelectorAll("tbody tr").forEach((row, i) => plot.names.forEach((_, j) => {
    // The square root keeps small shares visible beside a strong diagonal.
    row.cells[j + 1].style.setProperty("--shade", `${50 * Math.sqrt(plot.shade[i][j])}%`);
    row.cells[j + 1].classList.toggle("zero", !plot.counts[i][j]);
  }));
  return [matrix];
}

/** Fills a figure with a plot, or hides it if there is none. */
function draw(frame, plot, link) {
  frame.hidden = !plot;
  if (!plot) return;
  const drawn = { CurvePlot: drawCurves, IntervalPlot: drawIntervals, MatrixPlot: drawMatrix }[plot.type](plot, link);
  frame.classList.toggle("wide", plot.type === "MatrixPlot" && plot.names.length > 4);
  frame.replaceChildren(html("figcaption", {}, plot.title), ...drawn);
  fitTables(frame);
}
