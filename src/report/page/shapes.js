// Turns each kind of plot into a scene: two axes, a legend, and boxes or lines in the axes' units.
// An axis has a range, and labels unless it is drawn to scale. Label k spans k to k + 1.
"use strict";

const labelAxis = ({ title, labels, subject }) => ({ title, labels, subject, low: 0, high: labels.length });

function scaleAxis(title, values, margin) {
  const [low, high] = extent(values);
  const room = (high - low) * margin || (high > low ? 0 : Math.abs(high) / 20 || 1);
  return { title, low: low >= 0 ? Math.max(low - room, 0) : low - room, high: high + room };
}

const colorOf = (plot, index) => plot.palette[index % plot.palette.length];
const channelsOf = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
const isDark = ([red, green, blue]) => 3 * red + 6 * green + blue < 1400;
const amount = (plot, value) => `${formatNumber(value)} ${plot.unit}`;
const named = (axis, index) => [axis.title, axis.labels[index]].filter(Boolean).join(" ");

function legendOf(plot, axis) {
  const MOST = 24;
  return axis.labels.slice(0, MOST).map((label, index) => {
    const swatch = element("i");
    swatch.style.background = colorOf(plot, index);
    return element("span", {}, swatch, /^-?\d+$/.test(label) ? named(axis, index) : label);
  });
}

const isStacked = (plot) => plot.kind.startsWith("stacked");
const seriesLegend = (plot) =>
  (plot.series.labels.length > 1 || plot.series.title || isStacked(plot) ? legendOf(plot, plot.series) : []);

function groupMarks(plot, field, count) {
  const groups = Array.from({ length: count }, () => []);
  for (const mark of plot.marks) groups[mark[field]].push(mark);
  return groups;
}

function columnScene(plot) {
  const count = plot.series.labels.length;
  const medians = groupMarks(plot, 1, count).map((marks) => median(marks.map((mark) => mark[2])));
  const boxes = groupMarks(plot, 0, plot.x.labels.length).flatMap((marks, x) => {
    const weight = marks.reduce((sum, [, series, value]) => sum + Math.abs(value - medians[series]), 0);
    const tip = () => [named(plot.x, x), ...marks.map(([, series, value]) =>
      `${named(plot.series, series)}: ${amount(plot, value)}`)].join("\n");
    const stacked = [0, 0]; // upwards and downwards
    return marks.map(([, series, value]) => {
      const width = isStacked(plot) ? 0.8 : 0.8 / count;
      const x0 = x + 0.1 + (isStacked(plot) ? 0 : series * width);
      const base = isStacked(plot) ? stacked[+(value < 0)] : 0;
      stacked[+(value < 0)] += value;
      const [y0, y1] = extent([base, base + value]);
      return { x0, x1: x0 + width, y0, y1, color: colorOf(plot, series), column: x, weight, tip, value };
    });
  });
  const y = scaleAxis(plot.unit, boxes.flatMap((box) => [box.y0, box.y1]), 0.04);
  return { x: labelAxis(plot.x), y, boxes, legend: seriesLegend(plot), height: 260 };
}

function barScene(plot) {
  const { x, y, boxes, legend } = columnScene(plot);
  const turned = boxes.filter((box) => box.value).map(({ x0, x1, y0, y1, color, tip, value }) => ({
    x0: y0, x1: y1, y0: x0, y1: x1, color, tip,
    ...(isStacked(plot) && { text: () => toDigits(value, 3), isDark: isDark(channelsOf(color)) }),
  }));
  const height = x.high * (isStacked(plot) ? 30 : Math.max(20, 9 * plot.series.labels.length));
  const notes = (plot.totals ?? []).map((total, bar) => ({ x: total, y: bar + 0.5, text: toDigits(total, 4) }));
  if (notes.length) y.high *= 1.08;
  return { x: y, y: { ...x, title: "" }, boxes: turned, notes, legend, height, wholeTextOnly: true };
}

function lineScene(plot) {
  const isToScale = !plot.x.labels.length;
  const lines = groupMarks(plot, 1, plot.series.labels.length).map((marks, series) => marks.map(([at, , y]) => {
    const x = isToScale ? at : at + 0.5;
    const tip = () => `${isToScale ? `${plot.x.title} ${formatNumber(at)}` : named(plot.x, at)}\n` +
      `${named(plot.series, series)}: ${amount(plot, y)}`;
    return { x0: x, x1: x, y0: y, y1: y, color: colorOf(plot, series), tip };
  }));
  const x = isToScale ? scaleAxis(plot.x.title, plot.marks.map((mark) => mark[0]), 0.01) : labelAxis(plot.x);
  x.isWhole = plot.marks.every((mark) => Number.isInteger(mark[0]));
  const y = scaleAxis(plot.unit, plot.marks.map((mark) => mark[2]), 0.08);
  return { x, y, boxes: [], lines, legend: seriesLegend(plot), height: 260 };
}

// The axes' units are powers of ten. Marks with a label are points, and the others are joined.
function scatterScene(plot) {
  const groups = groupMarks(plot, 1, plot.series.labels.length).map((marks, series) => marks.map(([at, , value, , label]) => {
    const [x, y] = [at, value].map(Math.log10);
    const tip = () => `${label || plot.series.labels[series]}\n${plot.x.title} ${formatNumber(at)}: ${amount(plot, value)}`;
    return { x0: x, x1: x, y0: y, y1: y, color: colorOf(plot, series), tip, label };
  }));
  const points = groups.flat().filter((point) => point.label);
  const axisOf = (title, field) => {
    const [low, high] = extent(plot.marks.map((mark) => Math.log10(mark[field])));
    return { title, low: Math.floor(low - 0.05), high: high + 0.15, isLog: true };
  };
  return {
    x: axisOf(plot.x.title, 0), y: axisOf(plot.unit, 2), boxes: [], points, lines: groups.filter((group) => !group[0]?.label),
    notes: points.map((point) => ({ x: point.x0, y: point.y0, text: point.label.split(" ")[0] })),
    legend: seriesLegend(plot), height: 320,
  };
}

// A heat map's palette is its scale, from good to bad.
function heatColor(stops, badness) {
  const at = Math.min(Math.max(badness, 0), 1) * (stops.length - 1);
  const stop = Math.min(Math.floor(at), stops.length - 2);
  return stops[stop].map((from, i) => Math.round(from + (stops[stop + 1][i] - from) * (at - stop)));
}

function heatScene(plot) {
  const { good, bad } = plot;
  const stops = plot.palette.map(channelsOf);
  const boxes = plot.marks.map(([x, y, value]) => {
    const badness = (value - good) / (bad - good) || 0;
    const tip = () => `${named(plot.series, y)}, ${named(plot.x, x)}\n${amount(plot, value)}`;
    const text = () => formatNumber(+value.toPrecision(4));
    const color = heatColor(stops, badness);
    return { x0: x, x1: x + 1, y0: y, y1: y + 1, color: `rgb(${color})`, isDark: isDark(color), badness, text, tip };
  }).sort((a, b) => a.badness - b.badness); // where cells share a pixel, the worst is on top
  // The legend spans the values that occur, which in a healthy job are only the pale end of the scale.
  const [best, worst] = [boxes[0], boxes.at(-1)];
  const ramp = element("i", { className: "ramp" });
  const shades = [0, 0.25, 0.5, 0.75, 1].map((at) => heatColor(stops, best.badness + at * (worst.badness - best.badness)));
  ramp.style.background = `linear-gradient(to right, ${shades.map((shade) => `rgb(${shade})`)})`;
  const ends = [best, worst].map((box) => `${box.text()} ${plot.unit}`);
  return {
    x: labelAxis(plot.x), y: labelAxis(plot.series), boxes, thinnest: 3, wholeTextOnly: true,
    legend: ends[0] === ends[1] ? [] : [element("span", {}, ends[0], ramp, ends[1])],
    height: Math.min(plot.series.labels.length * 26, 560),
  };
}

function ganttScene(plot) {
  const boxes = plot.marks.map(([start, lane, end, color, label]) => {
    const tip = () => [label, plot.colors.labels[color], named(plot.series, lane),
      say("{}, from {}", amount(plot, end - start), amount(plot, start))].filter(Boolean).join("\n");
    const box = { x0: start, x1: end, y0: lane + 0.1, y1: lane + 0.9 };
    return { ...box, color: colorOf(plot, color), isDark: isDark(channelsOf(colorOf(plot, color))), text: () => label, tip };
  }).sort((a, b) => (b.x1 - b.x0) - (a.x1 - a.x0)); // a short bar is never hidden by a long one
  return {
    x: scaleAxis(plot.x.title, [plot.start ?? 0, ...boxes.map((box) => box.x1)], 0), y: labelAxis(plot.series), boxes,
    isSeamless: plot.isSeamless, legend: legendOf(plot, plot.colors), height: Math.min(plot.series.labels.length * 28, 560),
  };
}

const SCENES = {
  stacked: columnScene, columns: columnScene, bars: barScene, stacked_bars: barScene,
  lines: lineScene, scatter: scatterScene, heat: heatScene, gantt: ganttScene,
};
