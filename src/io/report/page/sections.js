const MOST_CURVES = 200;
const MOST_FEATURES = 200;

const report = JSON.parse(document.getElementById("data").textContent);
const { trials, parameters, metric } = report;
const sign = report.higher_is_better ? -1 : 1;
const scored = trials.filter((trial) => trial.score !== null);
const isComplete = (trial) => trial.state === "complete";
const ranked = scored.filter(isComplete).sort((a, b) => sign * (a.score - b.score));
const best = ranked[0];
const timed = trials.filter((trial) => trial.finished > 0);
const elapsed = most(timed.map((trial) => trial.finished));
const byNumber = new Map(trials.map((trial) => [String(trial.number), trial]));

const classOf = (trial) => (trial === best ? "best" : trial.state);
const markOf = (trial) => ({ class: classOf(trial), "data-trial": trial.number });
const isNumber = (text) => text.trim() !== "" && Number.isFinite(Number(text));
const valueText = (text) => (isNumber(text) && !/^-?\d+$/.test(text) ? numberText(Number(text), 4) : text);
const note = (...children) => html("p", { class: "note" }, ...children);
const key = (kind, text = kind) => html("span", { class: `key ${kind}` }, text);

// In the order of drawing, so that what matters most lies on top.
const LAYERS = ["pruned", "complete", "failed", "best"];
const layered = (some) => LAYERS.flatMap((kind) => some.filter((trial) => classOf(trial) === kind));
const keysFor = (some) =>
  LAYERS.filter((kind) => some.some((trial) => classOf(trial) === kind)).map((kind) => key(kind));

// A few very bad scores would squeeze the rest into a line, so the scale leaves them out.
function scoreScale(scores) {
  const losses = scores.map((score) => sign * score).sort((a, b) => a - b);
  const typical = losses[Math.ceil(0.75 * (losses.length - 1))];
  const limit = typical > losses[0] ? typical + 2 * (typical - losses[0]) : Infinity;
  const ends = [losses[0], most(losses.filter((loss) => loss <= limit))].map((loss) => sign * loss);
  return linearScale(least(ends), most(ends));
}

// Pruned trials stop with worse scores, so the complete ones set the scale once there are enough of them.
const trialScale = () => scoreScale((ranked.length >= 10 ? ranked : scored).map((trial) => trial.score));

function scoreNote(scale) {
  const offScale = scored.some((trial) => Math.abs(scale.share(trial.score) - 0.5) > 0.5);
  return note(keysFor(scored), `${metric} of each trial`, offScale ? "; rings are off the scale" : "");
}

function timeAxis() {
  const [size, name] = timeUnit(elapsed);
  return { size, x: linearScale(0, elapsed / size, { margin: 0 }), xLabel: `time (${name})` };
}

function showFigures() {
  const figure = (name, value, detail) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value), html("dd", { class: "note" }, detail));
  const counts = ["complete", "pruned", "failed"]
    .map((state) => [trials.filter((trial) => trial.state === state).length, state])
    .filter(([count]) => count > 0);
  const planned = report.trials_planned > trials.length ? ` of ${report.trials_planned}` : "";
  const figures = [figure("Trials", trials.length + planned, counts.map((pair) => pair.join(" ")).join(", "))];
  if (best) {
    const spread = best.score_std === null ? "" : `\u00b1 ${numberText(best.score_std, 2)} over folds; `;
    const direction = `${sign > 0 ? "lower" : "higher"} is better`;
    const scores = [
      [`Defaults' ${metric}`, report.default_score, "without a search"],
      [`Best ${metric}`, best.score, spread + direction],
      ["Corrected", report.corrected_score, "allowing for the luck of the best trial"],
      ["Ensemble", report.ensemble_score, `from ${report.ensemble.length} of the trials`],
    ].filter(([, score]) => score !== null);
    figures.unshift(...scores.map(([name, score, detail]) => figure(name, numberText(score), detail)));
  }
  if (timed.length > 0) {
    figures.push(figure("Search time", quantityText(elapsed, timeUnit),
      `a trial every ${quantityText(elapsed / timed.length, timeUnit)}`));
  }
  document.getElementById("figures").append(...figures);
}

const namedValues = (pairs) => html("dl", {}, pairs.map(([name, text]) =>
  html("div", {}, html("dt", {}, name), html("dd", { title: text }, valueText(text)))));

function drawCautions(section) {
  const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  section.append(html("ul", {}, report.cautions.map((text) => html("li", {}, sentence(text)))));
}

function drawSetup(section) {
  section.append(namedValues(report.setup));
}

function drawBest(section) {
  section.append(note(`Trial ${best.number}, at round ${best.best_round}`),
    namedValues(parameters.map(({ name }, i) => [name, best.values[i]])));
}

function drawHistory(section) {
  const y = trialScale();
  section.append(scoreNote(y));
  const last = trials.at(-1).number;
  const plot = chart(section, { x: linearScale(0, last, { whole: true }), y, xLabel: "trial", marks: scored.length });
  const steps = [];
  for (const { number, score } of scored.filter(isComplete)) {
    const record = steps.at(-1)?.[1];
    if (record === undefined) steps.push([number, score]);
    else if (sign * score < sign * record) steps.push([number, record], [number, score]);
  }
  if (best) plot.line([...steps, [last, best.score]], { class: "best" });
  for (const trial of layered(scored)) plot.dot(trial.number, trial.score, markOf(trial));
}

const curveOf = (trial) =>
  trial.curve.map((score, i) => [trial.curve_rounds[i], score]).filter(([, score]) => score !== null);
const curved = trials.filter((trial) => curveOf(trial).length > 1);

function drawCurves(section) {
  const sample = new Set([...everyNth(curved, MOST_CURVES), ...ranked.slice(0, 10)]);
  const shown = curved.filter((trial) => sample.has(trial));
  const some = shown.length < curved.length ? `; ${shown.length} of ${curved.length} trials` : "";
  section.append(note(keysFor(shown), `${metric}, mean over folds${some}`));
  const points = shown.flatMap(curveOf);
  const plot = chart(section, {
    x: linearScale(0, most(points.map(([round]) => round)), { whole: true, margin: 0 }),
    y: scoreScale(points.map(([, score]) => score)),
    xLabel: "round",
    marks: 4 * shown.length,
  });
  for (const trial of layered(shown)) plot.line(curveOf(trial), markOf(trial));
}

function parameterScale(texts, log) {
  const distinct = [...new Set(texts)];
  if (!distinct.every(isNumber)) return categoryScale(distinct.sort());
  const numbers = distinct.map(Number);
  if (distinct.length <= Math.min(5, texts.length / 2) && distinct.every((text) => text.length <= 6)) {
    return categoryScale(distinct.sort((a, b) => a - b));
  }
  if (log && least(numbers) > 0) return logScale(least(numbers), most(numbers));
  return linearScale(least(numbers), most(numbers), { whole: numbers.every(Number.isInteger) });
}

function drawParameters(section) {
  const panels = parameters.map(({ name }) => html("div", {}, html("h3", {}, name)));
  section.append(scoreNote(trialScale()), html("div", { class: "panels" }, panels));
  const y = trialScale();
  parameters.forEach(({ log }, i) => {
    const x = parameterScale(scored.map((trial) => trial.values[i]), log);
    const plot = chart(panels[i], { x, y, height: 180, marks: scored.length });
    // Trials of one category are spread sideways, evenly by the golden ratio, so that they do not hide each other.
    const spread = Math.min(24, scored.length / 4) * Boolean(x.isCategorical);
    for (const trial of layered(scored)) {
      const shift = spread * (((trial.number * 0.618034) % 1) - 0.5);
      plot.dot(trial.values[i], trial.score, { ...markOf(trial), transform: `translate(${shift})` });
    }
  });
}

const used = report.features.filter(({ gain }) => gain > 0).sort((a, b) => b.gain - a.gain);

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

// `shares` are [name, share], the largest first.
const bars = (shares) => html("div", { class: "bars" }, shares.flatMap(([name, share]) => [
  html("span", { class: "name", title: name }, name),
  html("span", { class: "bar", style: `width: ${(100 * share) / (shares[0][1] || 1)}%` }),
  html("span", { class: "note" }, `${(100 * share).toFixed(1)}%`),
]));

function drawImportance(section) {
  const total = sumOf(used.map(({ gain }) => gain));
  section.append(
    note(`Share of the gain in the refitted model, which uses ${used.length} of ${report.features.length} features`),
    bars(used.slice(0, MOST_FEATURES).map(({ name, gain }) => [name, gain / total])));
}

const measured = timed.filter((trial) => trial.device_bytes + trial.host_bytes > 0);

function drawMemory(section) {
  const samples = [...measured].sort((a, b) => a.finished - b.finished);
  const series = [
    ["complete", "device", samples.map((trial) => [trial.finished, trial.device_bytes])],
    ["best", "host", samples.map((trial) => [trial.finished, trial.host_bytes])],
    ["pruned limit", "planned per device", [0, elapsed].map((time) => [time, report.planned_bytes])],
  ]
    .map(([kind, name, points]) => [kind, name, points.filter(([, bytes]) => bytes > 0)])
    .filter(([, , points]) => points.length > 0);
  const peak = most(series.flatMap(([, , points]) => points.map(([, bytes]) => bytes)));
  const [unit, unitName] = byteUnit(peak);
  section.append(note(series.map(([kind, name]) => key(kind, name)), `${unitName}, as each trial ended`));
  const { size, ...time } = timeAxis();
  const plot = chart(section, { ...time, y: linearScale(0, (1.1 * peak) / unit, { margin: 0 }) });
  for (const [kind, , points] of series) {
    const fromStart = [[0, points[0][1]], ...points];
    plot.line(fromStart.map(([seconds, bytes]) => [seconds / size, bytes / unit]), { class: kind });
  }
}

// A device runs several trials at once, so it gets as many rows as it needs.
function timelineRows() {
  const devices = new Map();
  for (const trial of [...timed].sort((a, b) => a.started - b.started)) {
    if (!devices.has(trial.device)) devices.set(trial.device, []);
    const rows = devices.get(trial.device);
    const free = rows.find((row) => row.at(-1).finished <= trial.started);
    if (free) free.push(trial);
    else rows.push([trial]);
  }
  return [...devices].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

function drawTimeline(section) {
  const devices = timelineRows();
  const rowCount = devices.reduce((sum, [, rows]) => sum + rows.length + 1, -1);
  const rowHeight = Math.max(3, Math.min(20, 320 / rowCount));
  const left = 16 + 6.5 * Math.min(36, most(devices.map(([name]) => name.length)));
  const { size, ...time } = timeAxis();
  section.append(note(keysFor(timed), "a row for each trial that a device ran at once"));
  const y = { share: (row) => 1 - row / rowCount, ticks: () => [] };
  const plot = chart(section, { ...time, y, left, height: 50 + rowCount * rowHeight });
  let next = 0;
  for (const [name, rows] of devices) {
    plot.label(name, left - 8, plot.yAt(next + rows.length / 2) + 4, "end");
    for (const row of rows) {
      for (const trial of row) {
        const x = plot.xAt(trial.started / size);
        const width = Math.max(1, plot.xAt(trial.finished / size) - x - 1);
        plot.add("rect", { x, y: plot.yAt(next), width, height: 0.8 * rowHeight, rx: 1.5, ...markOf(trial) });
      }
      ++next;
    }
    ++next;
  }
}

// `value` sorts, and null comes last either way.
function tableColumns() {
  const numeric = (name, value, digits) => ({ name, value, show: (trial) => numberText(value(trial), digits) });
  const textual = (name, value) => ({ name, value, show: (trial) => value(trial) ?? "", text: true });
  const columns = [
    numeric("trial", (trial) => trial.number),
    { ...textual("state", (trial) => trial.state), show: (trial) => key(classOf(trial), trial.state) },
    numeric(metric, (trial) => trial.score, 6),
    numeric("\u00b1", (trial) => trial.score_std, 2),
    numeric("weight", (trial) => report.ensemble.find(([number]) => number === trial.number)?.[1] ?? null, 2),
    numeric("round", (trial) => trial.best_round || null),
    ...parameters.map(({ name }, i) => ({
      name,
      value: ({ values }) => (isNumber(values[i]) ? Number(values[i]) : values[i]),
      show: ({ values }) => valueText(values[i]),
    })),
    numeric("seconds", (trial) => (trial.finished > 0 ? trial.finished - trial.started : null), 3),
    textual("failure", (trial) => trial.failure || null),
  ];
  return columns.filter(({ value }) => trials.some((trial) => value(trial) !== null));
}

function drawTable(section) {
  const columns = tableColumns();
  const alignment = (column) => (column.text ? { class: "text" } : {});
  const rows = new Map(trials.map((trial) => [trial, html("tr", { class: classOf(trial), "data-row": trial.number },
    columns.map((column) => html("td", alignment(column), column.show(trial))))]));
  const body = html("tbody");
  const heads = columns.map((column) => html("th", alignment(column), html("button", {}, column.name)));
  const sortBy = (index, direction) => {
    const { value } = columns[index];
    const compare = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
    for (const trial of [...trials].sort((a, b) => compare(value(a), value(b)))) body.append(rows.get(trial));
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  };
  heads.forEach((head, i) => {
    head.onclick = () => sortBy(i, head.getAttribute("aria-sort") === "ascending" ? -1 : 1);
  });
  if (scored.length > 0) sortBy(2, sign);
  else sortBy(0, 1);
  section.append(filterBox(),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)));
}

function showTip({ target, clientX, clientY }) {
  const tip = document.getElementById("tip");
  const trial = byNumber.get(target.dataset?.trial);
  tip.hidden = !trial;
  if (!trial) return;
  tip.textContent = [
    `Trial ${trial.number}, ${trial.state}`,
    trial.failure || `${metric} ${numberText(trial.score, 6) || "undefined"} at round ${trial.best_round}`,
    ...parameters.map(({ name }, i) => `${name} = ${valueText(trial.values[i])}`),
  ].join("\n");
  tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}
