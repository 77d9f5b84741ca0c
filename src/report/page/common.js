// What the charts and the tables share. Text only ever enters the page as a text node.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function dataOf(holder) {
  return JSON.parse(holder.querySelector("script").textContent);
}

const WORDS = dataOf(document.getElementById("words"));

// A sentence in the reader's language. Each {} takes the next value.
function say(sentence, ...values) {
  return WORDS[sentence].replace(/\{\}/g, () => values.shift());
}

// Asks whoever listens to show a rank, a step, or both: {rank: 3, step: 5}.
function pick(detail) {
  dispatchEvent(new CustomEvent("pick", { detail }));
}

const JOB = dataOf(document.getElementById("ranks"));

// Enough digits to tell values apart, and no more.
function formatNumber(value) {
  const size = Math.abs(value);
  if (size && size < 0.001) return value.toExponential(2);
  return value.toLocaleString("en-US", { maximumFractionDigits: size >= 1000 ? 1 : size >= 1 ? 2 : 4 });
}

const toDigits = (value, digits) =>
  value.toLocaleString("en-US", { minimumSignificantDigits: digits, maximumSignificantDigits: digits });

const sum = (values) => values.reduce((total, value) => total + value, 0);

function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

function median(values) {
  return Float64Array.from(values).sort()[values.length >> 1];
}
