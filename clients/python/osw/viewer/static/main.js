// Chooses the view that the address's fragment names.

import { getJson, h, link } from "./common.js";
import { showDesktop, showDesktops } from "./desktops.js";
import { showEpisode } from "./episode.js";
import { showRun } from "./run.js";

let leaving = new AbortController();

async function route() {
  const { token, ...place } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", link(place));
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const page = h("main");
  document.querySelector("main").replaceWith(page);
  const tab = (label, to) => h(place.run === to.run ? "a.current" : "a", { href: link(to) }, label);
  try {
    const runs = await getJson("runs");
    const tabs = runs.map((name, number) => tab(name, { run: String(number) }));
    document.querySelector("nav").replaceChildren(tab("Live desktops", {}), ...tabs);
    const show = place.episode ? showEpisode : place.run ? showRun : place.desktop ? showDesktop : showDesktops;
    if (!signal.aborted) await show(page, place, signal);
  } catch (error) {
    page.replaceChildren(h("p.empty", { role: "alert" }, error.message));
  }
}

addEventListener("hashchange", route);
route();
