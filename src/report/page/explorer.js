// The page's one chart of each rank's step, and a drawer with one rank's budget and one step's timeline.
// explorer.c writes the data and says what it holds.
"use strict";

const FEW_RANKS = 16;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

class Explorer {
  constructor(section) {
    const COMMUNICATING = [1, 2, 3];
    this.ranks = new Map(JOB.ranks.map(([id, stage, pipeline, host, parts]) => [id, {
      id, stage, pipeline, host, parts, steps: new Map(), own: sum(parts) - sum(COMMUNICATING.map((part) => parts[part])),
    }]));
    for (const [rank, step, offset, parts, slices] of JOB.steps) this.ranks.get(rank).steps.set(step, { offset, parts, slices });
    const all = [...this.ranks.values()];
    this.longest = extent(all.map((rank) => sum(rank.parts)))[1];
    this.rank = this.defaultRank = this.busiest(all);
    this.step = JOB.focus;
    this.drawer = document.body.appendChild(element("aside", { id: "drawer", hidden: true }));
    if (all.length === 1) section.append(element("button", { onclick: () => this.show({}) }, say("Show the timeline")));
    else this.drawRanks(section, all);
    addEventListener("pick", ({ detail }) => this.show(detail));
    addEventListener("keydown", ({ key }) => { if (key === "Escape") this.drawer.hidden = true; });
    document.querySelectorAll(".finding").forEach((finding) => this.linkFinding(finding));
  }

  // The rank that communicates least is the one that the others wait for.
  busiest(ranks) {
    return ranks.reduce((best, rank) => (rank.own > best.own ? rank : best));
  }

  usedParts(budgets) {
    return JOB.parts.map((_, part) => part).filter((part) => budgets.some((parts) => parts[part] > sum(parts) / 2000));
  }

  // Few ranks get a bar each, with its figures. Many get columns, and a tree to find one in.
  drawRanks(section, all) {
    const isFew = all.length <= FEW_RANKS;
    const used = this.usedParts(all.map((rank) => rank.parts));
    const nameOf = (rank) => [say("Rank {}", rank.id), this.placeOf(rank)].filter(Boolean).join(" · ");
    const figure = section.appendChild(element("figure"));
    this.overview = new Chart(figure, {
      kind: isFew ? "stacked_bars" : "stacked", title: section.querySelector("h2").textContent, unit: "ms",
      totals: all.map((rank) => sum(rank.parts)),
      palette: used.map((part) => JOB.parts[part][0]), series: { labels: used.map((part) => JOB.parts[part][1]) },
      x: { title: isFew ? "" : "rank", subject: "rank", labels: all.map((rank) => (isFew ? nameOf(rank) : String(rank.id))) },
      marks: all.flatMap((rank, x) => used.map((part, series) => [x, series, rank.parts[part]])),
      caption: say("Each rank's mean step. Click a rank, here or in any chart or table, for its budget and the timeline of a step."),
    });
    if (isFew) return;
    const box = element("input", {
      type: "number", min: 0, placeholder: say("Go to rank"), ariaLabel: say("Go to rank"),
      onchange: () => this.show({ rank: box.valueAsNumber }),
    });
    section.append(box, element("details", {}, element("summary", {}, say("By stage and host; a group shows its busiest rank")),
      ...this.rowsOf(all, ["stage", "host"])));
  }

  linkFinding(finding) {
    const numbers = (list) => list.split(",").filter(Boolean).map(Number);
    const named = numbers(finding.dataset.ranks).map((id) => this.ranks.get(id)).filter(Boolean);
    const traced = (named.length ? named : [...this.ranks.values()]).filter((each) => each.steps.get(JOB.focus)?.slices);
    const rank = this.busiest([traced, named, [this.defaultRank]].find((ranks) => ranks.length));
    const steps = numbers(finding.dataset.steps).filter((step) => rank.steps.has(step));
    const step = steps.length && !steps.includes(JOB.focus) ? steps[0] : JOB.focus;
    const title = finding.querySelector("h3");
    title.onclick = () => this.show({ rank: rank.id, step });
    finding.querySelector("footer").prepend(element("button", { onclick: title.onclick }, say("Show the timeline")));
  }

  // ---- The tree ----

  rowOf(rank, label, remark, onclick) {
    const bar = element("div", { className: "bar" }, ...rank.parts.map((ms, part) => {
      const piece = element("i", { title: `${JOB.parts[part][1]}: ${formatNumber(ms)} ms` });
      Object.assign(piece.style, { width: `${(100 * ms) / this.longest}%`, background: JOB.parts[part][0] });
      return piece;
    }));
    return element("button", { className: "row", onclick }, element("span", {}, label, element("small", {}, remark)), bar,
      element("span", { className: "number" }, `${toDigits(sum(rank.parts), 4)} ms`));
  }

  branchOf(label, ranks, levels) {
    const busiest = this.busiest(ranks);
    const branch = element("div", { className: "branch", hidden: true });
    const row = this.rowOf(busiest, label, `${say("{} ranks", ranks.length)} · ${say("Rank {}", busiest.id)}`, () => {
      if (!branch.firstChild) branch.append(...this.rowsOf(ranks, levels));
      branch.hidden = !branch.hidden;
      row.setAttribute("aria-expanded", !branch.hidden);
    });
    row.setAttribute("aria-expanded", false);
    return element("div", {}, row, branch);
  }

  // A level that tells no ranks apart is skipped. Of many entries the busiest come first, a page at a time.
  rowsOf(ranks, [level, ...deeper]) {
    const IN_A_HOST = 8;
    const PAGE = 16;
    const groups = groupBy(ranks, (rank) => rank[level ?? "id"]);
    if (level && (groups.size < 2 || ranks.length <= IN_A_HOST)) return this.rowsOf(ranks, deeper);
    const entries = [...groups].map(([key, members]) => ({ key, members, own: this.busiest(members).own }));
    if (entries.length > PAGE) entries.sort((a, b) => b.own - a.own);
    const rowFor = ({ key, members: [rank], members }) => (level
      ? this.branchOf(level === "stage" ? say("Stage {}", key ?? "?") : key ?? "?", members, deeper)
      : this.rowOf(rank, say("Rank {}", key), this.placeOf(rank), () => this.show({ rank: key })));
    const pageFrom = (first) => {
      const left = entries.length - first - PAGE;
      const more = element("button", { onclick: () => more.replaceWith(...pageFrom(first + PAGE)) },
        say("Show {} more", Math.min(left, PAGE)));
      return [...entries.slice(first, first + PAGE).map(rowFor), ...(left > 0 ? [more] : [])];
    };
    return pageFrom(0);
  }

  // ---- The drawer ----

  placeOf(rank) {
    return [rank.stage === null ? null : say("Stage {}", rank.stage), rank.host].filter(Boolean).join(" · ");
  }

  stepName(step) {
    return step === null ? say("Whole capture") : say("Step {}", step);
  }

  budgetTable(rank, peers) {
    const step = rank.steps.get(this.step);
    const rows = [
      ...(step ? [[this.stepName(this.step), step.parts]] : []),
      ...(step && rank.steps.size === 1 && sum(step.parts) === sum(rank.parts) ? [] : [[say("Its mean step"), rank.parts]]),
      ...(peers.length ? [[say("Median of its peers"), JOB.parts.map((_, part) => median(peers.map((peer) => peer.parts[part])))]] : []),
    ];
    const used = this.usedParts(rows.map(([, parts]) => parts));
    const decimals = sum(rank.parts) < 10 ? 3 : 1;
    const line = (tag, first, texts) => element("tr", {}, element(tag, {}, first),
      ...texts.map((text) => element(tag, { className: "number" }, text)));
    return element("table", {},
      line("th", "ms", [say("Total"), ...used.map((part) => JOB.parts[part][1])]),
      ...rows.map(([name, parts]) =>
        line("td", name, [sum(parts), ...used.map((part) => parts[part])].map((ms) => ms.toFixed(decimals)))));
  }

  timelineOf(rank, peers) {
    const MOST_STAGES = 16;
    const MOST_PEERS = 3;
    const hasStep = (other) => other.steps.get(this.step)?.slices;
    const pipeline = [...this.ranks.values()].filter((other) => other !== rank && rank.pipeline !== null &&
      other.pipeline === rank.pipeline && other.stage !== rank.stage && hasStep(other));
    const lanes = [rank, ...pipeline.slice(0, MOST_STAGES), ...peers.filter(hasStep).slice(0, MOST_PEERS)];
    const origin = extent(lanes.map((lane) => lane.steps.get(this.step).offset))[0];
    const marks = lanes.flatMap((lane, place) => {
      const { offset, parts, slices } = lane.steps.get(this.step);
      const runs = [...slices.matchAll(/([a-z])(\d*)/g)].map(([, letter, count]) => [letter.charCodeAt(0) - 97, +count || 1]);
      const width = sum(parts) / sum(runs.map(([, count]) => count));
      let at = offset - origin;
      return runs.map(([part, count]) => [at, place, at += count * width, part, ""]);
    });
    const used = [...new Set(marks.map((mark) => mark[3]))].sort((a, b) => a - b);
    for (const mark of marks) mark[3] = used.indexOf(mark[3]);
    return {
      kind: "gantt", title: this.stepName(this.step), unit: "ms", marks, isSeamless: true,
      palette: used.map((part) => JOB.parts[part][0]), colors: { labels: used.map((part) => JOB.parts[part][1]) },
      x: { title: say("Time (ms)") }, series: { title: "rank", subject: "rank", labels: lanes.map((lane) => String(lane.id)) },
      caption: lanes.length > 1 ? say("This rank, the rest of its pipeline and some peers. Click a lane to go to it.") : "",
    };
  }

  show({ rank: id = this.rank.id, step = this.step }) {
    const rank = this.ranks.get(id);
    if (!rank) return;
    Object.assign(this, { rank, step });
    const peers = [...this.ranks.values()].filter((other) => other !== rank && other.stage === rank.stage);
    const steps = [...new Set([...rank.steps.keys(), step])].sort((a, b) => a - b);
    const menu = element("select", { onchange: () => this.show({ step: steps[menu.selectedIndex] }) },
      ...steps.map((each) => element("option", { selected: each === step }, this.stepName(each))));
    const figure = element("figure");
    this.drawer.replaceChildren(
      element("div", { className: "controls" }, element("h2", {}, say("Rank {}", id)), element("small", {}, this.placeOf(rank)),
        menu, element("button", { onclick: () => { this.drawer.hidden = true; } }, say("Close"))),
      element("div", { className: "scroller" }, this.budgetTable(rank, peers)), figure);
    this.drawer.hidden = false;
    this.chart = rank.steps.get(step)?.slices ? new Chart(figure, this.timelineOf(rank, peers)) : null;
    if (this.chart) return;
    figure.append(element("p", { className: "note" }, rank.steps.has(step)
      ? say("This rank has only step summaries, so it has no timeline.")
      : say("The page does not hold this step of this rank. Run again with --rank_list and --step_id for it.")));
  }
}

// Kept for the console and the browser tests.
/* exported explorer */
const explorer = JOB && new Explorer(document.getElementById("explorer") ?? document.querySelector("section"));
