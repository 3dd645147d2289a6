// server.mjs PORT FOLDER: serves the VS Code in code-server's package on loopback, with our defaults.
// FOLDER has the token that a window must show, and gets windows.json, the list of windows that have loaded.
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";

const [port, folder] = process.argv.slice(2);
const ours = JSON.parse(fs.readFileSync(`${import.meta.dirname}/workbench.json`));
const windows = [];
// The window has a title bar of its own. A second title in the page would push two menus out of sight.
// The Welcome page's notice that usage data is collected is not true here.
const STYLE = `<style>
  .titlebar-center, .window-appicon, .telemetry-notice { display: none !important; }
  .titlebar-left { flex-grow: 100 !important; }
</style>`;
// The page's own icon is served only by code-server's front end, which is not used here.
const ICON = `<link rel="icon" href="/static/resources/server/code-192.png">`;

process.title = "code-server";
process.env.CODE_SERVER_PARENT_PID = process.pid; // With this set, VS Code leaves the listening to us.
process.env.CODE_SERVER_SESSION_SOCKET = `${folder}/windows.sock`;

async function loadVSCode() {
  const main = await import("/opt/code/share/code-server/lib/vscode/out/server-main.js");
  return (await main.loadCodeWithNls()).createServer(null, {
    _: [],
    "user-data-dir": `${process.env.HOME}/.config/Code`,
    "extensions-dir": `${process.env.HOME}/.vscode/extensions`,
    "connection-token-file": `${folder}/token`,
    "telemetry-level": "off",
    "disable-file-downloads": true,
    "disable-file-uploads": true,
    "disable-getting-started-override": true,
    "disable-update-check": true,
    "disable-workspace-trust": true,
    "force-disable-user-env": true,
    "without-browser-env-var": true,
  });
}

// The workbench reads its options from an attribute of its page. Defaults that are given there apply from
// the first frame on, and stay out of the user's settings.json.
function withOurOptions(page) {
  return page.replace(/(?<=web-configuration" data-settings=")[^"]+/, (attribute) => {
    const given = JSON.parse(attribute.replaceAll("&quot;", '"'));
    const productConfiguration = { ...given.productConfiguration, ...ours.productConfiguration };
    // Unless the path names the server, the workbench misses changes that other programs make to its settings.
    const userDataPath = `//127.0.0.1:${port}${given.userDataPath}`;
    return JSON.stringify({ ...given, ...ours, productConfiguration, userDataPath }).replaceAll('"', "&quot;");
  });
}

async function serve(request, response) {
  if (request.url.split("?")[0] === "/") {
    const end = response.end.bind(response);
    response.end = (page) => end(page && withOurOptions(page).replace(/<link rel="icon".*/, ICON + STYLE));
  }
  await (await vscode).handleRequest(request, response);
}

// Once a window has loaded, it reports what it shows and the socket at which it takes commands.
async function recordWindow(request, response) {
  if (request.url !== "/add-session") return response.end();
  const { socketPath, workspace } = (await json(request)).entry;
  const folders = workspace?.folders.map((each) => each.uri.path) ?? [];
  windows.push({ socket: socketPath, root: workspace?.configuration?.path ?? folders[0] ?? "", folders });
  fs.writeFileSync(`${folder}/windows.new`, JSON.stringify(windows));
  fs.renameSync(`${folder}/windows.new`, `${folder}/windows.json`);
  response.end();
}

fs.rmSync(process.env.CODE_SERVER_SESSION_SOCKET, { force: true });
http.createServer(recordWindow).listen(process.env.CODE_SERVER_SESSION_SOCKET);
const server = http.createServer(serve);
server.on("upgrade", async (request, socket) => (await vscode).handleUpgrade(request, socket));
// The port is opened first, so that Chromium starts while VS Code loads.
const vscode = new Promise((listening) => server.listen(port, "127.0.0.1", listening)).then(loadVSCode);
