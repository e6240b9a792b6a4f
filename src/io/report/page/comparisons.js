// The views that compare trials across all parameters, and the filter on the trials.

const FEWEST_FOR_INFLUENCE = 8;
const MOST_LINES = 400;

const scaleOf = (i, some) => parameterScale(some.map((trial) => trial.values[i]), parameters[i].log);

// Centred columns with which a parameter can explain the scores: a bend for a number, and a step for each choice.
function termsOf(i) {
  const scale = scaleOf(i, ranked);
  const shares = ranked.map((trial) => scale.share(trial.values[i]) - 0.5);
  const terms = scale.isCategorical
    ? [...new Set(shares)].map((own) => shares.map((share) => Number(share === own)))
    : [shares.map((share) => 2 * share), shares.map((share) => 2 * share ** 2)];
  return terms.map((term) => {
    const mean = sumOf(term) / term.length;
    return term.map((value) => value - mean);
  });
}

// Fits the trials' ranks by a sum of one effect for each parameter, by ridge regression a term at a time, so that
// parameters that the sampler moved together share the credit. Returns the variance of each effect.
function effectVariances() {
  const RIDGE = 1;
  const left = ranked.map((trial) => ranked.findIndex((other) => other.score === trial.score) / ranked.length);
  const effects = parameters.map((_, i) => termsOf(i).map((values) => ({ values, factor: 0 })));
  for (let pass = 0; pass < 30; ++pass) {
    for (const term of effects.flat()) {
      const pull = sumOf(term.values.map((value, row) => value * left[row])) - RIDGE * term.factor;
      const step = pull / (sumOf(term.values.map((value) => value ** 2)) + RIDGE);
      term.factor += step;
      term.values.forEach((value, row) => (left[row] -= step * value));
    }
  }
  return effects.map((terms) =>
    sumOf(ranked.map((_, row) => sumOf(terms.map(({ values, factor }) => factor * values[row])) ** 2)));
}

function drawInfluence(section) {
  const variances = effectVariances();
  const shares = parameters.map(({ name }, i) => [name, variances[i] / (sumOf(variances) || 1)]);
  const doubt = ranked.length < 10 * parameters.length ? ", which are few for so many parameters" : "";
  section.append(note(`Share of the explained differences among the ${ranked.length} complete trials${doubt}`),
    bars(shares.sort((a, b) => b[1] - a[1])));
}

function drawCoordinates(section) {
  const leading = new Set(ranked.slice(0, Math.ceil(ranked.length / 5)));
  const shown = new Set([...everyNth(scored, MOST_LINES), ...ranked.slice(0, 10)]);
  const kindOf = (trial) => (trial === best ? "best" : leading.has(trial) ? "complete" : "pruned");
  section.append(note(key("best"), key("complete", "the best fifth"), key("pruned", "the rest"), "a line for each trial"));
  const axes = parameters.map(({ name }, i) => ({ name, scale: scaleOf(i, scored), of: (trial) => trial.values[i] }));
  axes.push({ name: metric, scale: trialScale(), of: (trial) => trial.score });
  const x = { share: (axis) => (axis + 0.5) / axes.length, ticks: () => [] };
  const y = { share: (share) => share, ticks: () => [] };
  const plot = chart(section, { x, y, left: 0, height: 300, xLabel: " ", marks: 4 * shown.size });
  for (const kind of LAYERS) {
    for (const trial of [...shown].filter((each) => kindOf(each) === kind)) {
      const points = axes.map(({ scale, of }, axis) => [axis, Math.max(0, Math.min(1, scale.share(of(trial))))]);
      plot.line(points, { class: kind, "data-trial": trial.number });
    }
  }
  axes.forEach(({ name, scale }, axis) => {
    const at = plot.xAt(axis);
    plot.add("line", { class: "axis", x1: at, x2: at, y1: plot.yAt(0), y2: plot.yAt(1) });
    plot.label(name, at, plot.yAt(0) + 17 + 14 * (axis % 2), "middle");
    for (const [value, text] of scale.ticks(4)) plot.label(text, at + 4, plot.yAt(scale.share(value)) + 4, "start");
  });
}

const COMPARISONS = {
  "<=": (a, b) => a <= b, ">=": (a, b) => a >= b, "!=": (a, b) => a !== b,
  "=": (a, b) => a === b, "<": (a, b) => a < b, ">": (a, b) => a > b,
};

// A test of a trial for text such as "max_leaves > 30, state = complete". Throws what is wrong with the text.
function testFrom(text) {
  const columns = tableColumns();
  const tests = text.split(/,| and /).filter((part) => part.trim() !== "").map((part) => {
    const [, name, operator, wanted] = part.match(/^\s*(.+?)\s*(<=|>=|!=|=|<|>)=?\s*(.+?)\s*$/) ?? [];
    if (!operator) throw new Error("Write a column, then =, !=, <, <=, > or >=, and then a value");
    const column = columns.find((each) => each.name === name);
    if (!column) throw new Error(`No column is called ${name}`);
    const value = isNumber(wanted) ? Number(wanted) : wanted;
    return (trial) => column.value(trial) !== null && COMPARISONS[operator](column.value(trial), value);
  });
  return (trial) => tests.every((test) => test(trial));
}

// Hides the other trials' rows, and fades their marks in every chart.
function applyFilter() {
  const status = document.getElementById("matches");
  let passes = () => true;
  try {
    passes = testFrom(document.getElementById("filter").value);
    status.textContent = `${trials.filter(passes).length} of ${trials.length} trials; click a heading to sort`;
  } catch (error) {
    status.textContent = error.message;
  }
  for (const row of document.querySelectorAll("[data-row]")) row.hidden = !passes(byNumber.get(row.dataset.row));
  for (const mark of document.querySelectorAll("[data-trial]")) {
    mark.classList.toggle("faded", !passes(byNumber.get(mark.dataset.trial)));
  }
}

function filterBox() {
  const example = best ? `${metric} ${sign > 0 ? "<" : ">"} ${numberText(ranked[ranked.length >> 1].score)}, ` : "";
  const input = html("input", {
    id: "filter", type: "search", "aria-label": "Filter the trials", placeholder: `Filter, as in: ${example}state = complete`,
  });
  input.oninput = applyFilter;
  return html("p", { class: "filter" }, input, html("span", { id: "matches", class: "note" }, "Click a heading to sort"));
}
