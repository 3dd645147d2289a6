// One episode: step by step, each action drawn on the screen that the agent saw.

import { badge, facts, getBlob, getJson, h, link } from "./common.js";
import { showChecks } from "./evidence.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

function drawGestures(context, gestures, from) {
  for (const [colour, width] of [["#fff", 10], ["#f0306a", 5]]) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
    let last = from;
    context.beginPath();
    for (const [kind, x, y] of gestures) {
      if (kind === "drag" && last) {
        context.moveTo(...last);
        context.lineTo(x, y);
      }
      const radius = kind === "click" ? 26 : 12;
      context.moveTo(x + radius, y);
      context.arc(x, y, radius, 0, 2 * Math.PI);
      last = [x, y];
    }
    context.stroke();
  }
}

function stepper(episode, query, signal) {
  const steps = episode.trajectory;
  const screens = [episode.first_screenshot, ...steps.map((step) => step.screenshot_file)];
  const canvas = h("canvas.ready", { width: 1920, height: 1080 });
  const words = h("pre.words");
  const items = [
    ...steps.map((step) => [
      h("b", {}, step.step_num), step.action === null ? h("i", {}, "No action") : h("code", {}, asText(step.action)),
      step.action_error && h("span.problem", {}, step.action_error),
      step.settled === false && h("span.hint", {}, "The screen was still changing."),
    ]),
    [h("b", {}, "■"), "The screen at the end"],
  ].map((parts, number) => h("button", { onclick: () => select(number) }, parts));
  let current;

  async function select(number) {
    if (!items[number]) return;
    current = number;
    items.forEach((item, each) => item.classList.toggle("current", each === number));
    words.textContent = asText(steps[number]?.response ?? "");
    const name = screens.slice(0, number + 1).findLast(Boolean); // A step may have no screenshot of its own.
    if (!name) return;
    const bitmap = await createImageBitmap(await getBlob("screenshot", { ...query, name }));
    if (current !== number) return;
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    drawGestures(canvas.getContext("2d"), steps[number]?.gestures ?? [], steps[number - 1]?.cursor);
    canvas.dataset.step = number;
  }

  addEventListener("keydown", ({ key }) => select(current + { ArrowLeft: -1, ArrowRight: 1 }[key]), { signal });
  select(0);
  return h("div.stepper", {}, h("div.stage", {}, canvas), h("aside.card", {}, h("div.steps", {}, items), words));
}

export async function showEpisode(page, { run, episode: path }, signal) {
  const query = { run, episode: path };
  const episode = await getJson("episode", query);
  const times = Object.entries(episode.seconds).map(([phase, seconds]) => [phase, `${seconds.toFixed(1)} s`]);
  const { snapshot, image } = episode.provenance;
  page.append(
    h("h1", {}, h("a", { href: link({ run }), ariaLabel: "Back to the run" }, "←"), path),
    h("p.instruction", {}, episode.instruction),
    h("div.card.verdict", {}, badge(episode), h("div", {}, episode.reason, episode.notes.map((note) => h("p.hint", {}, note)))),
    episode.first_screenshot || episode.trajectory.length ? stepper(episode, query, signal) : "",
    facts({ ...Object.fromEntries(times), attempt: episode.attempt, snapshot, image, scorer: episode.scorer }),
    ...showChecks(episode.checks, query));
}
