// A run: its figures, and a table of its episodes to filter.

import { badge, getJson, h, link, outcomeOf } from "./common.js";

const PAGE_ROWS = 100;

const figure = ([value, label]) => h("div.card.figure", {}, h("strong", {}, value), h("span", {}, label));

function choice(label, values, current) {
  const options = [...new Set(values)].sort().map((value) => h("option", { value }, value.replace("_", " ")));
  const select = h("select", { ariaLabel: label }, h("option", { value: "" }, `Every ${label}`), options);
  return Object.assign(select, { value: current ?? "" });
}

export async function showRun(page, place) {
  const { name, settings, figures, rows } = await getJson("run", { run: place.run });
  const search = h("input", { type: "search", placeholder: "Filter by id, instruction or reason", value: place.text ?? "" });
  const domain = choice("domain", rows.map((row) => row.domain), place.domain);
  const outcome = choice("outcome", rows.map(outcomeOf), place.outcome);
  const count = h("span.count");
  const body = h("tbody");
  const more = h("button", { onclick: () => extend() }, "Show more");
  let matching = [];

  function extend() {
    body.append(...matching.slice(body.rows.length, body.rows.length + PAGE_ROWS).map((row) =>
      h("tr", {},
        h("td", {}, badge(row)),
        h("td", {}, row.status === "missing" ? row.path : h("a", { href: link({ run: place.run, episode: row.path }) }, row.path)),
        h("td", { title: row.instruction ?? "" }, row.instruction),
        h("td", { title: row.reason ?? "" }, row.reason),
        h("td", {}, row.steps))));
    more.hidden = body.rows.length === matching.length;
  }

  function filter() {
    const text = search.value.toLowerCase();
    matching = rows.filter((row) =>
      [row.domain, ""].includes(domain.value) && [outcomeOf(row), ""].includes(outcome.value) &&
      [row.path, row.instruction, row.reason].join("\n").toLowerCase().includes(text));
    count.textContent = `${matching.length} of ${rows.length}`;
    body.replaceChildren();
    extend();
  }

  const filters = h("div.filters", {}, search, domain, outcome, count);
  filters.oninput = () => {
    history.replaceState(null, "", link({ run: place.run, text: search.value, domain: domain.value, outcome: outcome.value }));
    filter();
  };
  page.append(
    h("h1", {}, name, h("small", {}, settings.agent)),
    h("div.figures", {}, figures.map(figure)),
    filters,
    h("table.card", {}, h("thead", {}, h("tr", {}, ["Outcome", "Episode", "Instruction", "Reason", "Steps"].map((title) => h("th", {}, title)))), body),
    more);
  filter();
}
