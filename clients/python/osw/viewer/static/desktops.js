// The live views: thumbnails of all desktops, and one desktop at full size.

import { facts, getJson, h, link } from "./common.js";
import { control, pointOf } from "./control.js";
import { follow } from "./screen.js";

async function poll(signal, update) {
  while (!signal.aborted) {
    update(await getJson("desktops"));
    await new Promise((resume) => setTimeout(resume, 1500));
  }
}

function makeCard(name, signal) {
  const gone = new AbortController();
  const canvas = h("canvas", { width: 640, height: 360 });
  const caption = h("div.caption");
  follow(canvas, name, { thumbnail: true, signal: AbortSignal.any([signal, gone.signal]) });
  return { gone, caption, element: h("a.card.desktop", { href: link({ desktop: name }) }, canvas, caption) };
}

export async function showDesktops(page, _place, signal) {
  const grid = h("div.grid");
  const empty = h("p.empty", { hidden: true }, "No desktop is running. ", h("code", {}, "osw-ctl up"), " starts one.");
  const cards = new Map();
  page.append(h("h1", {}, "Live desktops"), grid, empty);
  await poll(signal, (desktops) => {
    empty.hidden = desktops.length > 0;
    for (const [name, card] of cards) {
      if (desktops.some((desktop) => desktop.name === name)) continue;
      card.gone.abort();
      card.element.remove();
      cards.delete(name);
    }
    for (const { name, state, instruction, holder } of desktops) {
      if (!cards.has(name)) grid.append(cards.set(name, makeCard(name, signal)).get(name).element);
      cards.get(name).caption.replaceChildren(
        h("strong", {}, name), h(`span.badge.${state}`, {}, state), h("p", {}, instruction || holder || "Free"));
    }
  });
}

// Outlines the smallest accessible object under the pointer.
function inspector(canvas) {
  const label = h("span");
  const outline = h("div.outline", { hidden: true }, label);
  let boxes = [];
  let point = null;
  function refresh() {
    const under = boxes.filter(([x, y, w, tall]) => point && x <= point.x && point.x < x + w && y <= point.y && point.y < y + tall);
    const [smallest] = under.sort((a, b) => a[2] * a[3] - b[2] * b[3]);
    outline.hidden = !smallest;
    if (!smallest) return;
    const [left, top, width, height, role, name] = smallest;
    const [across, down] = [(n) => `${(100 * n) / canvas.width}%`, (n) => `${(100 * n) / canvas.height}%`];
    Object.assign(outline.style, { left: across(left), top: down(top), width: across(width), height: down(height) });
    label.textContent = `${role}: ${name}`;
  }
  canvas.onmousemove = (event) => refresh((point = pointOf(canvas, event)));
  canvas.onmouseleave = () => refresh((point = null));
  return { outline, setBoxes: (latest) => refresh((boxes = latest)) };
}

export async function showDesktop(page, { desktop: name }, signal) {
  const canvas = h("canvas", { width: 1920, height: 1080, tabIndex: 0 });
  const { outline, setBoxes } = inspector(canvas);
  const about = h("div");
  const problem = h("p.problem", { role: "alert" });
  const hint = h("p.hint");
  const showHint = () => {
    const active = document.activeElement === canvas;
    hint.textContent = active ? "You have the mouse and the keyboard. Click outside to let go." : "Click the screen to take control.";
  };
  canvas.onfocus = canvas.onblur = showHint;
  page.append(h("h1", {}, name), about, h("div.stage", {}, canvas, outline), hint, problem);
  showHint();

  // One batch is under way at a time, so that actions keep their order and stale moves are dropped.
  let waiting = [];
  let busy = false;
  function flush() {
    if (busy || !waiting.length) return;
    busy = send({ actions: waiting });
    waiting = [];
  }
  const send = follow(canvas, name, {
    signal,
    onMessage({ boxes, error, acted, closed }) {
      if (boxes) setBoxes(boxes);
      if (error !== undefined || boxes) problem.textContent = error ?? "";
      if (acted || closed) flush((busy = false));
    },
  });
  control(canvas, (action) => {
    if (action.move && waiting.at(-1)?.move) waiting.pop();
    waiting.push(action);
    flush();
  }, signal);

  await poll(signal, (desktops) => {
    const { instruction, provider, snapshot, holder, state } = desktops.find((each) => each.name === name) ?? { state: "stopped" };
    const fresh = [h("p.instruction", {}, instruction), facts({ state, provider, snapshot, "leased by": holder })];
    if (about.textContent !== fresh.map((part) => part.textContent).join("")) about.replaceChildren(...fresh);
  });
}
