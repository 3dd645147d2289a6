// What each metric judged: the result beside what was expected, with the lines that differ marked.

import { badge, getBlob, getJson, h } from "./common.js";

const PICTURE = /\.(png|jpe?g|gif|webp|bmp)$/i;
const MAX_FILES = 12;

async function download(query, name) {
  const href = URL.createObjectURL(await getBlob("member", { ...query, name }));
  h("a", { href, download: name.split("/").pop() }).click();
  URL.revokeObjectURL(href);
}

const lines = (text) => h("pre.lines", {}, text.split("\n").map((line) => h("div", {}, line || " ")));

async function picture(query, name) {
  const bitmap = await createImageBitmap(await getBlob("member", { ...query, name }));
  const canvas = h("canvas.ready", { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  return canvas;
}

async function preview(query, name) {
  const { text } = await getJson("preview", { ...query, name });
  return text === null ? h("p.hint", {}, "No preview.") : lines(text);
}

async function fill(panel, side, query) {
  const names = Object.keys(side.files);
  const problem = side.missing || side.failure?.reason;
  if (problem) panel.append(h("p.problem", {}, problem));
  else if (!names.length) panel.append(lines(side.value));
  for (const [number, name] of names.entries()) {
    panel.append(h("button.file", { onclick: () => download(query, name), title: "Download" }, name.split("/").slice(3).join("/")));
    if (number >= MAX_FILES) continue;
    const shown = (PICTURE.test(name) ? picture : preview)(query, name);
    panel.append(await shown.catch((error) => h("p.problem", {}, error.message)));
  }
}

function markDifferences(panels) {
  const rows = panels.map((panel) => [...panel.querySelectorAll(".lines > div")]);
  rows.forEach((own, side) => {
    const others = new Set(rows[1 - side].map((row) => row.textContent));
    for (const row of own) row.classList.toggle("differs", !others.has(row.textContent));
  });
}

export function showChecks(checks, query) {
  return checks.map(({ func, sides, verdict }) => {
    const panels = sides.map((side) => h("div.card.side", {}, h("h3", {}, side.agents ? "Result" : "Expected", h("small", {}, side.getter.type))));
    const comparable = sides.length === 2 && sides.every((side) => Object.keys(side.files).length);
    Promise.all(sides.map((side, number) => fill(panels[number], side, query))).then(() => comparable && markDifferences(panels));
    return h("section.check", {}, h("h2", {}, badge(verdict), func, h("small", {}, verdict.reason)), h("div.sides", {}, panels));
  });
}
