// Sorts the report's tables, fits them to narrow pages, and shows why a topic failed.
// All data goes into the page as text nodes, never as HTML.
"use strict";

const PHONE_WIDTH = 640;
const PAPER_WIDTH = 700;
const LONGEST_OPTION = 70;
const collator = new Intl.Collator("en", { numeric: true });

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const headerOf = (table) => [...table.tHead.rows[table.tHead.rows.length - 1].cells];

function sortBy(table, heading) {
  const column = heading.cellIndex;
  const isRising = heading.getAttribute("aria-sort") !== "ascending";
  const compare = heading.classList.contains("l") ? collator.compare : (a, b) => a - b;
  const keyed = [...table.tBodies[0].rows].map((row) => [row.cells[column].textContent, row]);
  keyed.sort(([a], [b]) => (isRising ? compare(a, b) : compare(b, a)));
  table.tBodies[0].replaceChildren();
  for (const [, row] of keyed) table.tBodies[0].append(row);
  for (const other of headerOf(table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isRising ? "ascending" : "descending");
}

function makeSortable(table) {
  for (const heading of headerOf(table)) {
    const button = make("button", "", ...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

// Turns each table that cannot be as narrow as `width` into cards.
function fitTables(width) {
  for (const table of document.querySelectorAll("table")) {
    table.classList.remove("cards");
    if (width === Infinity || !table.checkVisibility()) continue;
    table.style.width = "min-content";
    const isTooWide = table.offsetWidth > width;
    table.style.width = "";
    if (!isTooWide) continue;
    const names = headerOf(table).map((heading) => heading.dataset.name);
    for (const cell of table.tBodies[0].querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
    table.classList.add("cards");
  }
}

function fitToScreen() {
  document.body.classList.remove("paper");
  fitTables(innerWidth <= PHONE_WIDTH ? document.querySelector("main").clientWidth : Infinity);
}

function documentCard(shown, prefix, suffix) {
  const grade = make("span", "grade", shown.grade === null ? "unjudged" : `grade ${shown.grade}`);
  const pieces = shown.snippet.map((text, place) => (place % 2 ? make("mark", "", text) : text));
  const heading = make("p", "", prefix, make("b", "", shown.docno), " ", grade, suffix);
  return make("div", "", heading, make("p", "snippet", ...pieces));
}

function rankings(diagnosis, views) {
  const rows = [];
  for (let rank = 0; views.some((view) => rank < view.top.length); rank++) {
    const cards = views.map((view) => {
      if (rank >= view.top.length) return make("div", "");
      const [place, score] = view.top[rank];
      const card = documentCard(diagnosis.documents[place], `${rank + 1}. `, ` ${score?.toFixed(4) ?? ""}`);
      card.classList.toggle("relevant", (diagnosis.documents[place].grade ?? -Infinity) >= diagnosis.level);
      return card;
    });
    rows.push(make("div", "pair", ...cards));
  }
  return rows.length ? rows : [make("p", "note", "Nothing was retrieved.")];
}

function missedDocuments(diagnosis, views, labels) {
  const cards = [];
  diagnosis.documents.slice(0, diagnosis.missed).forEach((shown, number) => {
    const reasons = views.map((view) => view.reasons[number]);
    if (reasons.every(({ rank }) => rank !== null && rank <= diagnosis.top)) return;
    const cells = reasons.map(({ text }, side) => make("div", "", make("b", "", `${labels[side]}: `), text));
    cards.push(make("div", "missed", documentCard(shown, "", ""), make("div", "pair", ...cells)));
  });
  const count = `${diagnosis.unlisted ? "at least " : ""}${cards.length} of ${diagnosis.relevant}`;
  const whose = views.length > 1 ? "at least one system" : "the system";
  return [make("h4", "", `Relevant documents that ${whose} does not have in its top ${diagnosis.top}: ${count}`), ...cards];
}

function systemCard(view, label) {
  const facts = view.facts.map(([name, fact]) => make("p", "", make("span", "note", `${name}: `), fact));
  return make("div", "", make("p", "", make("b", "", label)), make("p", "", view.scores), ...facts);
}

class Panel {
  constructor(section, number) {
    this.section = section;
    this.number = number;
    this.data = JSON.parse(section.querySelector("script").textContent);
    const topics = this.data.topics.map(([id, , query]) => `${id}: ${[...query].slice(0, LONGEST_OPTION).join("")}`);
    const systems = this.data.systems.map(([label]) => label);
    const choices = [["Topic", topics], ["System A", systems], ["System B", systems]];
    const form = make("form", "");
    this.selects = choices.map(([name, options]) => {
      const select = make("select", "");
      const elements = options.map((text, place) => new Option(text, place));
      if (name === "Topic") elements.sort((a, b) => collator.compare(a.text, b.text));
      for (const element of elements) select.add(element);
      if (name === "Topic" || systems.length > 1) form.append(make("label", "", name, select));
      return select;
    });
    form.addEventListener("change", () => {
      const chosen = this.selects.map((select) => Number(select.value));
      history.replaceState(null, "", this.address(...chosen));
      this.show(...chosen);
    });
    this.view = make("div", "");
    section.append(form, this.view);
    this.show(this.data.first, 0, this.lastSystem(1));
  }

  lastSystem(wanted) {
    return Math.min(wanted, this.data.systems.length - 1);
  }

  address(topic, left, right) {
    return `#why-${this.number}-${topic}-${left}-${right}`;
  }

  show(topic, left, right) {
    if (!this.data.topics[topic] || !this.data.systems[left] || !this.data.systems[right]) return;
    [topic, left, right].forEach((chosen, place) => (this.selects[place].value = chosen));
    const systems = left === right ? [left] : [left, right];
    const [id, idAsWord, query] = this.data.topics[topic];
    const labels = systems.map((system) => this.data.systems[system][0]);
    const words = [idAsWord, ...systems.map((system) => this.data.systems[system][1])];
    const ending = words.some((word) => /^['"]?-/.test(word)) ? ["--", ...words] : words;
    const command = make("code", "", [this.data.command, ...ending].join(" "));
    const diagnosis = this.data.diagnoses[topic];
    this.view.replaceChildren(make("h4", "", `Topic ${id}: ${query}`));
    if (!diagnosis) {
      this.view.append(make("p", "", "To keep this file small, it does not hold this topic. Run ", command));
      return;
    }
    const views = systems.map((system) => diagnosis.systems[system]);
    this.view.append(make("div", "pair", ...views.map((view, side) => systemCard(view, labels[side]))));
    this.view.append(...rankings(diagnosis, views), ...missedDocuments(diagnosis, views, labels));
    const lead = diagnosis.unlisted ? "For all of them, run " : "The same as text: ";
    this.view.append(make("p", "note", lead, command));
  }
}

const panels = [...document.querySelectorAll(".why")].map((section, number) => new Panel(section, number));

function followAddress() {
  const [, ...numbers] = /^#why-(\d+)-(\d+)-(\d+)-(\d+)$/.exec(location.hash) ?? [];
  const [panel, ...chosen] = numbers.map(Number);
  panels[panel]?.show(...chosen);
  panels[panel]?.section.previousElementSibling.scrollIntoView();
}

// A topic's mark or cell leads to its system beside the baseline.
function openTopic(event) {
  const mark = event.target.closest("[data-topic]");
  if (!mark || event.target.closest("a") || !getSelection().isCollapsed) return;
  const figure = mark.closest("figure");
  const panel = panels[figure.dataset.panel];
  const cell = event.target.closest("td");
  const system = cell ? panel.data.systems.length - mark.cells.length + cell.cellIndex : Number(figure.dataset.system);
  const isOfSystem = system > 0 && !cell?.classList.contains("l");
  location.hash = panel.address(mark.dataset.topic, 0, isOfSystem ? system : panel.lastSystem(1));
  followAddress();
}

for (const table of document.querySelectorAll(".topics")) {
  const panel = panels[table.closest("figure").dataset.panel];
  makeSortable(table);
  for (const row of table.tBodies[0].rows) {
    const link = make("a", "", ...row.cells[0].childNodes);
    link.href = panel.address(row.dataset.topic, 0, panel.lastSystem(1));
    row.cells[0].append(link);
  }
  sortBy(table, headerOf(table)[0]);
}
document.addEventListener("click", openTopic);
document.addEventListener("toggle", () => document.body.classList.contains("paper") || fitToScreen(), true);
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details:not(:has(.topics))")) folded.open = true;
  document.body.classList.add("paper");
  fitTables(PAPER_WIDTH);
});
addEventListener("afterprint", fitToScreen);
// A phone's address bar changes the height as it scrolls, which must not move the tables.
let fittedWidth = innerWidth;
addEventListener("resize", () => {
  if (fittedWidth !== innerWidth && !matchMedia("print").matches) fitToScreen();
  fittedWidth = innerWidth;
});
fitToScreen();
followAddress();
