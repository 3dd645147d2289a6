// Building elements, and calling the viewer's API. Text only ever becomes text nodes.

export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export const token = () => sessionStorage.getItem("token") ?? "";
export const link = (place) => `#${new URLSearchParams(place)}`;

async function call(name, query) {
  const headers = { authorization: `Bearer ${token()}` };
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, { headers });
  if (response.status === 401) throw new Error("Open the whole address that osw-ctl printed: it holds the token.");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const getJson = async (name, query) => (await call(name, query)).json();
export const getBlob = async (name, query) => (await call(name, query)).blob();

export function outcomeOf({ status, score }) {
  if (status !== "scored") return status;
  return score === 1 ? "passed" : score === 0 ? "failed" : "partial";
}

export function badge(verdict) {
  const outcome = outcomeOf(verdict);
  const label = outcome === "partial" ? verdict.score_text : outcome.replace("_", " ");
  return h(`span.badge.${outcome}`, {}, label);
}

export const facts = (pairs) =>
  h("dl.facts", {}, Object.entries(pairs).filter(([, value]) => value).map(([name, value]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value))));
