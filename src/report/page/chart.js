// Paints a scene on a canvas, with a tooltip, zoom by dragging, and a click on a rank or a step.
"use strict";

const FONT = "12px system-ui, sans-serif";
const MARGIN = { top: 8, right: 14, bottom: 42 };
const tooltip = document.body.appendChild(element("div", { className: "tip", hidden: true }));

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// An axis and the pixels that it is laid over.
class Scale {
  constructor(axis) {
    this.axis = axis;
    this.reset();
  }

  reset() {
    this.low = this.axis.low;
    this.high = this.axis.high;
  }

  get pixelsPerUnit() {
    return Math.abs(this.to - this.from) / (this.high - this.low);
  }

  pixel(value) {
    return this.from + ((value - this.low) / (this.high - this.low)) * (this.to - this.from);
  }

  value(pixel) {
    return this.low + ((pixel - this.from) / (this.to - this.from)) * (this.high - this.low);
  }

  zoom(...pixels) {
    if (Math.abs(pixels[0] - pixels[1]) < 12) return;
    const [low, high] = extent(pixels.map((pixel) =>
      this.low + clamp((pixel - this.from) / (this.to - this.from), 0, 1) * (this.high - this.low)));
    if (high - low <= Math.abs(high) * 1e-12) return;
    [this.low, this.high] = this.axis.labels ? [Math.floor(low), Math.ceil(high)] : [low, high];
  }

  // [value, text] pairs, at least `gap` pixels apart.
  ticks(gap) {
    const { labels, isWhole, isLog } = this.axis;
    if (isLog) return this.logTicks(gap);
    const least = Math.max(gap / this.pixelsPerUnit, labels || isWhole ? 1 : 0);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = labels ? 2 ** Math.ceil(Math.log2(least)) : power * [1, 2, 5, 10].find((k) => k * power >= least);
    const digits = { maximumFractionDigits: clamp(-Math.floor(Math.log10(step)), 0, 12) };
    const first = Math.ceil(this.low / step);
    const count = Math.floor((this.high - (labels ? 1 : 0)) / step) - first + 1;
    return Array.from({ length: count }, (_, i) => (first + i) * step + 0).map((value) =>
      (labels ? [value + 0.5, labels[value]] : [value, value.toLocaleString("en-US", digits)]));
  }

  // The powers of ten, and twice and five times each where there is room.
  logTicks(gap) {
    const factors = this.pixelsPerUnit * Math.log10(2) < gap * 0.6 ? [1] : [1, 2, 5];
    const stride = Math.ceil(gap / this.pixelsPerUnit);
    const ticks = [];
    for (let power = Math.floor(this.low); power <= this.high; power += stride) {
      ticks.push(...factors.map((factor) => [power + Math.log10(factor), `${Number(`${factor}e${power}`)}`]));
    }
    return ticks.filter(([value]) => value >= this.low && value <= this.high);
  }
}

class Chart {
  constructor(figure, plot = dataOf(figure)) {
    this.scene = SCENES[plot.kind](plot);
    this.x = new Scale(this.scene.x);
    this.y = new Scale(this.scene.y);
    this.canvas = element("canvas", { role: "img", ariaLabel: plot.title });
    this.canvas.style.height = `${this.scene.height + MARGIN.top + MARGIN.bottom}px`;
    this.pen = this.canvas.getContext("2d");
    const hint = plot.marks.length > 200 ? say("Drag to zoom; double-click to go back.") : "";
    figure.append(element("div", { className: "legend" }, ...this.scene.legend), this.canvas,
      element("figcaption", {}, plot.caption + (hint && plot.caption.endsWith(".") ? " " : "") + hint));
    this.listen();
    this.draw();
  }

  listen() {
    const { canvas } = this;
    canvas.onmousedown = (event) => { this.anchor = this.pointOf(event); };
    canvas.onmousemove = (event) => (this.anchor ? this.drawSelection(this.pointOf(event)) : this.showTip(event));
    canvas.onmouseup = canvas.onmouseleave = (event) => {
      tooltip.hidden = true;
      if (!this.anchor) return;
      const [x, y] = this.pointOf(event);
      const isClick = event.type === "mouseup" && Math.hypot(x - this.anchor[0], y - this.anchor[1]) < 4;
      this.x.zoom(this.anchor[0], x);
      if (this.scene.y.labels || this.scene.lines) this.y.zoom(this.anchor[1], y);
      this.anchor = null;
      this.draw();
      if (isClick && event.detail < 2) this.pickAt(x, y);
    };
    canvas.ondblclick = () => {
      this.x.reset();
      this.y.reset();
      this.draw();
    };
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  // A box may stand for several neighbours, so it says which it is; elsewhere the axes do.
  pickAt(left, top) {
    const box = this.boxNear(left, top);
    const picked = {};
    for (const [scale, place] of [[this.x, box?.x ?? this.x.value(left)], [this.y, box?.y ?? this.y.value(top)]]) {
      const number = parseInt(scale.axis.labels?.[Math.floor(place)]?.match(/\d+/), 10);
      if (scale.axis.subject && !Number.isNaN(number)) picked[scale.axis.subject] = number;
    }
    if (Object.keys(picked).length) pick(picked);
  }

  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  fitted(text, width) {
    const excess = this.pen.measureText(text).width / width;
    return excess <= 1 ? text : `${text.slice(0, Math.max(text.length / excess - 2, 1))}\u2026`;
  }

  widest(ticks) {
    return ticks.reduce((most, [, text]) => Math.max(most, this.pen.measureText(text).width), 0);
  }

  draw() {
    const { canvas, pen, x, y } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (width < 100) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "middle" });
    this.top = MARGIN.top;
    this.bottom = height - MARGIN.bottom;
    [y.from, y.to] = y.axis.labels ? [this.top, this.bottom] : [this.bottom, this.top];
    const yTicks = y.ticks(y.axis.labels ? 15 : 36);
    x.from = Math.max(Math.min(this.widest(yTicks), width * 0.35) + 32, 64);
    x.to = x.axis.labels ? Math.min(width - MARGIN.right, x.from + x.axis.high * 160) : width - MARGIN.right;
    this.drawAxes(yTicks);
    pen.save();
    pen.beginPath();
    pen.rect(x.from, this.top, x.to - x.from, this.bottom - this.top);
    pen.clip();
    this.painted = [];
    this.visibleBoxes().forEach((box) => this.drawBox(box));
    this.scene.lines?.forEach((line) => this.drawLine(line));
    this.scene.points?.forEach((point) => this.drawPoint(point));
    this.drawNotes();
    pen.restore();
  }

  drawAxes(yTicks) {
    const { pen, x, y, top, bottom } = this;
    const style = getComputedStyle(this.canvas);
    const labelWidth = clamp(this.widest(x.ticks(40)), 10, 110);
    const xTicks = x.ticks(labelWidth + (x.axis.labels ? 12 : 50));
    pen.fillStyle = style.getPropertyValue("--rule");
    pen.fillRect(x.from, bottom, x.to - x.from, 1);
    if (!y.axis.labels) for (const [value] of yTicks) pen.fillRect(x.from, Math.round(y.pixel(value)), x.to - x.from, 1);
    if (!x.axis.labels) for (const [value] of xTicks) pen.fillRect(Math.round(x.pixel(value)), top, 1, bottom - top);
    pen.fillStyle = style.getPropertyValue("--faint");
    pen.textAlign = "right";
    for (const [value, text] of yTicks) pen.fillText(this.fitted(text, x.from - 31), x.from - 7, y.pixel(value));
    pen.textAlign = "center";
    const room = Math.max(labelWidth * 1.5, x.pixelsPerUnit - 6);
    for (const [value, text] of xTicks) pen.fillText(this.fitted(text, room), x.pixel(value), bottom + 13);
    pen.fillText(x.axis.title, (x.from + x.to) / 2, bottom + 32);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(y.axis.title ?? "", -Math.max((top + bottom) / 2, pen.measureText(y.axis.title).width / 2), 9);
    pen.restore();
  }

  // Where several columns fall on the same few pixels, the most unusual one gets them all.
  visibleBoxes() {
    const { x, y } = this;
    const boxes = this.scene.boxes.filter((box) => box.x1 >= x.low && box.x0 < x.high && box.y1 >= y.low && box.y0 < y.high);
    const span = Math.ceil(3 / x.pixelsPerUnit);
    if (span < 2 || boxes[0]?.column === undefined) return boxes;
    const slotOf = (box) => box.column - (box.column % span);
    const winners = new Map();
    for (const box of boxes) if (!(winners.get(slotOf(box))?.weight >= box.weight)) winners.set(slotOf(box), box);
    const widened = (box, edge) => slotOf(box) + +((edge - box.column - 0.1) / 0.8).toFixed(6) * span;
    return boxes.filter((box) => winners.get(slotOf(box)).column === box.column)
      .map((box) => ({ ...box, x0: widened(box, box.x0), x1: widened(box, box.x1) }));
  }

  place(box) {
    const [left, right] = [box.x0, box.x1].map((edge) => Math.round(clamp(this.x.pixel(edge), this.x.from - 9, this.x.to + 9)));
    const [top, bottom] = extent([box.y0, box.y1].map((edge) => Math.round(this.y.pixel(edge))));
    const placed = { left, top, width: right - left, height: bottom - top, tip: box.tip, x: box.column ?? box.x0, y: box.y0 };
    this.painted.push(placed);
    return placed;
  }

  drawBox(box) {
    const { pen } = this;
    const { left, top, width, height } = this.place(box);
    const thinnest = this.scene.thinnest ?? 1;
    const gap = (size) => +(box.text !== undefined && size > 5 && !this.scene.isSeamless);
    pen.fillStyle = box.color;
    const start = box.x0 < 0 && box.x1 <= 0 ? Math.min(left, left + width - thinnest) : left;
    pen.fillRect(Math.min(start, this.x.to - thinnest), Math.min(top, this.bottom - thinnest),
      Math.max(width - gap(width), thinnest), Math.max(height - gap(height), box.text ? thinnest : 0));
    if (!box.text || width < 14 || height < 13) return;
    const text = box.text();
    const shown = this.fitted(text, width - 4);
    if (shown !== text && (this.scene.wholeTextOnly || width < 100)) return;
    pen.fillStyle = box.isDark ? "#fff" : "#1c2733";
    pen.fillText(shown, left + width / 2, top + height / 2 + 1);
  }

  drawLine(points) {
    const { pen } = this;
    if (!points.length) return;
    Object.assign(pen, { strokeStyle: points[0].color, fillStyle: points[0].color, lineWidth: 1.5, lineJoin: "round" });
    pen.beginPath();
    for (const point of points) pen.lineTo(this.x.pixel(point.x0), this.y.pixel(point.y0));
    pen.stroke();
    for (const { left, top } of points.map((point) => this.place(point))) {
      if (points.length < 60 && !this.scene.points) pen.fillRect(left - 2, top - 2, 4, 4);
    }
  }

  drawPoint(point) {
    const { pen } = this;
    const { left, top } = this.place(point);
    Object.assign(pen, { fillStyle: point.color, strokeStyle: "#fff", lineWidth: 1 });
    pen.beginPath();
    pen.arc(left, top, 5, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  // A text to the right of a point or a bar, unless it would leave the chart or cover a point or an earlier text.
  drawNotes() {
    const { pen, x, y } = this;
    const taken = (this.scene.points ?? []).map((point) => [x.pixel(point.x0) - 5, x.pixel(point.x0) + 5, y.pixel(point.y0)]);
    Object.assign(pen, { fillStyle: getComputedStyle(this.canvas).getPropertyValue("--ink"), textAlign: "left" });
    for (const note of this.scene.notes ?? []) {
      const text = this.fitted(note.text, 200);
      const [left, middle] = [x.pixel(note.x) + 8, y.pixel(note.y)];
      const right = left + pen.measureText(text).width;
      if (right > x.to || taken.some(([from, to, at]) => from < right && left < to && Math.abs(at - middle) < 12)) continue;
      taken.push([left, right, middle]);
      pen.fillText(text, left, middle + 1);
    }
  }

  drawSelection([x, y]) {
    tooltip.hidden = true;
    this.draw();
    this.pen.fillStyle = "#4e79a744";
    this.pen.fillRect(...this.anchor, x - this.anchor[0], y - this.anchor[1] || 1);
  }

  boxNear(x, y) {
    let nearest = null;
    let least = this.scene.lines ? 40 : 6;
    for (const box of this.painted) {
      const thinnest = this.scene.thinnest ?? 1;
      const distance = Math.hypot(x - clamp(x, box.left, box.left + Math.max(box.width, thinnest) - 1),
        y - clamp(y, box.top, box.top + Math.max(box.height, thinnest) - 1));
      if (distance <= least) [nearest, least] = [box, distance];
    }
    return nearest;
  }

  showTip(event) {
    const nearest = this.boxNear(...this.pointOf(event));
    tooltip.hidden = !nearest;
    if (!nearest) return;
    tooltip.textContent = nearest.tip();
    tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20), 0)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
  }
}

// Kept for the console and the browser tests.
/* exported charts */
const charts = Array.from(document.querySelectorAll("figure"), (figure) => new Chart(figure));
