// Elements, scales and axes. Text enters the page only as text nodes and attributes, never as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function numberText(value, digits = 5) {
  if (!Number.isFinite(value)) return "";
  if (Number.isInteger(value) && Math.abs(value) < 1e7) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e7 ? rounded.toExponential() : String(rounded);
}

// Each is the [size, name] of the unit that suits a quantity.
const unitFrom = (units) => (value) => units.filter(([size], i) => i === 0 || value >= size).pop();
const timeUnit = unitFrom([[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"]]);
const byteUnit = unitFrom([[2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]]);
function quantityText(value, unitOf) {
  const [size, name] = unitOf(value);
  return `${Number((value / size).toFixed(1))} ${name}`;
}

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const everyNth = (items, limit) => items.filter((_, i) => i % Math.ceil(items.length / limit) === 0);

// A scale has share(value), which is from 0 to 1 along the axis, and ticks(about this many) of [value, text].

function linearScale(low, high, { whole = false, margin = 0.04 } = {}) {
  const pad = high > low ? (high - low) * margin : whole ? 1 : Math.abs(low) / 100 || 1;
  const [start, end] = [low - pad, high + pad];
  const ticks = (count) => {
    const rough = Math.max((end - start) / count, whole ? 1 : 0);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough);
    return Array.from({ length: 2 * count }, (_, i) => (Math.ceil(start / step) + i) * step)
      .filter((value) => value <= end)
      .map((value) => [value, numberText(value, 10)]);
  };
  return { share: (value) => (value - start) / (end - start), ticks };
}

function logScale(low, high) {
  const exponents = linearScale(Math.log10(low), Math.log10(high));
  const share = (value) => exponents.share(Math.log10(value));
  const ticks = (count) => {
    const values = [];
    for (let exponent = Math.floor(Math.log10(low)); 10 ** exponent < 10 * high; ++exponent) {
      values.push(...(high / low > 200 ? [1] : [1, 2, 5]).map((factor) => factor * 10 ** exponent));
    }
    const inside = values.filter((value) => share(value) >= 0 && share(value) <= 1);
    return everyNth(inside, count + 1).map((value) => [value, numberText(value)]);
  };
  return high / low < 8 ? linearScale(low, high) : { share, ticks };
}

function categoryScale(names) {
  const shortened = (name) => (name.length > 12 ? `${name.slice(0, 11)}\u2026` : name);
  return {
    isCategorical: true,
    share: (name) => (names.indexOf(name) + 0.5) / names.length,
    ticks: (count) => everyNth(names, count + 2).map((name) => [name, shortened(name)]),
  };
}

// Draws axes in `parent` and returns the means to draw on them. A value beyond an axis is put at its end.
function chart(parent, { x, y, xLabel = "", height = 250, left, marks = 0 }) {
  const node = parent.appendChild(svg("svg", { height, role: "img" }));
  node.style.setProperty("--opacity", Math.max(0.3, Math.min(0.9, 7 / Math.sqrt(marks))));
  const yTicks = y.ticks(Math.round(height / 50));
  left ??= 14 + 7 * Math.max(2, ...yTicks.map(([, text]) => text.length));
  const [right, top, bottom] = [node.getBoundingClientRect().width - 12, 14, height - (xLabel ? 36 : 22)];
  const clamped = (share) => Math.max(0, Math.min(1, share));
  const xAt = (value) => left + clamped(x.share(value)) * (right - left);
  const yAt = (value) => bottom - clamped(y.share(value)) * (bottom - top);
  const add = (...parts) => node.appendChild(svg(...parts));
  const label = (text, atX, atY, anchor) => add("text", { x: atX, y: atY, "text-anchor": anchor }, text);

  for (const [value, text] of yTicks) {
    add("line", { class: "grid", x1: left, x2: right, y1: yAt(value), y2: yAt(value) });
    label(text, left - 7, yAt(value) + 4, "end");
  }
  for (const [value, text] of x.ticks(Math.max(2, Math.round((right - left) / 70)))) {
    add("line", { class: "grid", x1: xAt(value), x2: xAt(value), y1: top, y2: bottom + 4 });
    label(text, xAt(value), bottom + 16, "middle");
  }
  label(xLabel, (left + right) / 2, height - 4, "middle");

  const dot = (atX, atY, attributes) => {
    const radius = attributes.class === "best" ? 5 : marks > 400 ? 2.2 : 3.6;
    const circle = add("circle", { cx: xAt(atX), cy: yAt(atY), r: radius, ...attributes });
    if (y.share(atY) !== clamped(y.share(atY))) circle.classList.add("off-scale");
  };
  // An inner svg clips what leaves the axes.
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  const clipped = add("svg", { ...box, viewBox: Object.values(box).join(" ") });
  const line = (points, attributes) => {
    const pixels = points.map(([a, b]) => `${xAt(a)},${bottom - Math.max(-50, Math.min(50, y.share(b))) * box.height}`);
    clipped.append(svg("polyline", { points: pixels.join(" "), ...attributes }));
  };
  return { xAt, yAt, add, label, dot, line };
}
