// Tables that sort, filter and turn pages. Each is built when it is first opened.
"use strict";

const PAGE_ROWS = 25;
const LONG_TEXT = 60;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

// Integers that a double would round come as text.
function compareCells(a, b, column) {
  return (column.numeric && a - b) || naturally(String(a), String(b));
}

const tablesByName = new Map([...document.querySelectorAll("#tables details")]
  .map((details) => [details.querySelector("b").textContent, details]));

const linkTo = (name) => element("a", { href: `#${tablesByName.get(name).id}` }, name);

// A link to a table opens it.
addEventListener("click", ({ target }) => {
  const href = target.closest?.("a")?.getAttribute("href");
  if (href?.startsWith("#table-")) document.querySelector(href).open = true;
});

// The rank and the step that a row is about, as far as its columns tell.
function subjectsOf(row, columns) {
  const named = columns.map((column, index) => [column.subject, parseInt(String(row[index]).replace("step", ""), 10)]);
  return Object.fromEntries(named.filter(([subject, number]) => subject && !Number.isNaN(number)).reverse());
}

function cellOf(value, column) {
  if (value === null) return element("td");
  if (column.share) return element("td", { className: "number", title: value }, `${(100 * value).toFixed(1)}%`);
  if (column.numeric && (typeof value === "number" || /^-?\d+$/.test(value))) {
    const isPlain = typeof value === "string" || (!column.real && Math.abs(value) < 1e5);
    return element("td", { className: "number", title: value }, isPlain ? String(value) : formatNumber(value));
  }
  if (tablesByName.has(value)) return element("td", {}, linkTo(value));
  const isLong = value.length > LONG_TEXT || value.includes("\n");
  return isLong ? element("td", { className: "long" }, element("div", {}, value)) : element("td", {}, value);
}

class Table {
  constructor(details) {
    Object.assign(this, dataOf(details), { first: 0 });
    this.filter = element("input", { type: "search", placeholder: say("Filter"), oninput: () => this.show(0) });
    this.status = element("span", { className: "status" });
    this.back = element("button", { onclick: () => this.show(this.first - PAGE_ROWS) }, say("Previous page"));
    this.next = element("button", { onclick: () => this.show(this.first + PAGE_ROWS) }, say("Next page"));
    this.headings = this.columns.map((column, index) => element("th", {
      title: column.doc, className: column.numeric ? "number" : "", tabIndex: 0,
      onclick: () => this.sort(index), onkeydown: (event) => { if (event.key === "Enter") this.sort(index); },
    }, column.title));
    this.body = element("tbody");
    details.append(element("div", { className: "controls" }, this.filter, this.status, this.back, this.next),
      element("div", { className: "scroller" },
        element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body)));
    this.show(0);
  }

  // Numbers start with the greatest. Empty cells always come last.
  sort(index) {
    const column = this.columns[index];
    const before = this.headings[index].getAttribute("aria-sort");
    const descends = before ? before === "ascending" : column.numeric;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[index].setAttribute("aria-sort", descends ? "descending" : "ascending");
    this.rows.sort(({ [index]: a }, { [index]: b }) =>
      (a === null || b === null ? (a === null) - (b === null) : compareCells(a, b, column) * (descends ? -1 : 1)));
    this.show(0);
  }

  rowOf(row) {
    const cells = row.map((value, index) => cellOf(value, this.columns[index]));
    const subjects = subjectsOf(row, this.columns);
    this.columns.forEach((column, index) => {
      if (!JOB || !(column.subject in subjects)) return;
      cells[index].classList.add("pickable");
      cells[index].onclick = () => pick({ ...subjects, ...subjectsOf([row[index]], [column]) });
    });
    return element("tr", {}, ...cells);
  }

  show(first) {
    const wanted = this.filter.value.toLowerCase();
    const rows = wanted ? this.rows.filter((row) => row.join("\t").toLowerCase().includes(wanted)) : this.rows;
    const page = rows.slice(first, first + PAGE_ROWS);
    this.first = first;
    this.body.replaceChildren(...page.map((row) => this.rowOf(row)));
    this.back.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= rows.length;
    this.back.hidden = this.next.hidden = this.back.disabled && this.next.disabled;
    const place = rows.length ? say("{} to {} of {}.", first + 1, first + page.length, rows.length) : say("No rows match.");
    this.status.textContent = `${place} ${this.note ?? ""}`;
  }
}

for (const details of tablesByName.values()) {
  const build = () => { details.table = details.table || new Table(details); };
  details.addEventListener("toggle", build);
}
