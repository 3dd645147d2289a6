// An agent that uses nothing but stubs generated from protos/. It solves the terminal example,
// and follows the screen while it does.
//
//   eval "$(osw-ctl env)"
//   npm install && npm run build && npm start ../../clients/python/osw/examples/os/archive-logs.json

import { readFileSync } from "node:fs";
import { credentials, Metadata, type ServiceError } from "@grpc/grpc-js";
import { AcquireLeaseRequest, type AcquireLeaseResponse, DesktopServiceClient } from "./gen/osw/v1/desktop.js";
import * as episode from "./gen/osw/v1/episode.js";
import { Action } from "./gen/osw/v1/input.js";
import { ScreenServiceClient, WatchFramesRequest, type WatchFramesResponse } from "./gen/osw/v1/screen.js";
import { outcomeToJSON, type Verdict } from "./gen/osw/v1/task.js";

const { OSW_ADDRESS: address, OSW_TOKEN: token } = process.env;
const [taskFile] = process.argv.slice(2);
if (!address || !token || !taskFile) throw new Error("Set OSW_ADDRESS and OSW_TOKEN, and name a task file.");

const options = { "grpc.max_receive_message_length": 64 * 2 ** 20, "grpc.enable_http_proxy": 0 };
const desktops = new DesktopServiceClient(address, credentials.createInsecure(), options);
const episodes = new episode.EpisodeServiceClient(address, credentials.createInsecure(), options);
const screen = new ScreenServiceClient(address, credentials.createInsecure(), options);
const metadata = new Metadata();
metadata.set("authorization", `Bearer ${token}`);

function call<Reply>(start: (done: (error: ServiceError | null, reply: Reply) => void) => void): Promise<Reply> {
  return new Promise((resolve, reject) => start((error, reply) => (error ? reject(error) : resolve(reply))));
}

// A real agent would look at each observation here.
const plan = [
  Action.create({ press: { keys: ["ctrl", "alt", "t"] } }),
  Action.create({ type: "cd ~/Documents/reports && mkdir old && mv *.log old\n" }),
];
const observe = { screenshot: {}, terminal: true };
let frames = 0;

async function play(leaseId: string): Promise<Verdict> {
  const task = { json: readFileSync(taskFile, "utf8") };
  const started = await call<episode.StartEpisodeResponse>((done) =>
    episodes.startEpisode(episode.StartEpisodeRequest.create({ leaseId, task, observe }), metadata, done));
  if (started.verdict) return started.verdict;
  console.error(started.instruction);

  const stream = screen.watchFrames(WatchFramesRequest.create({ deltas: true }), metadata);
  stream.on("data", (frame: WatchFramesResponse) => {
    frames += 1;
    console.error(`frame ${frame.sequence}: ${frame.keyFrame ? "whole" : `${frame.images.length} rectangles`}`);
  });
  stream.on("error", (error) => console.error(`The stream has ended: ${error.message}`));

  for (const action of plan) {
    const request = episode.StepEpisodeRequest.create({ leaseId, step: { actions: [action], observe } });
    const { step } = await call<episode.StepEpisodeResponse>((done) => episodes.stepEpisode(request, metadata, done));
    console.error(step?.result?.error || step?.observation?.terminal);
  }
  stream.cancel();
  const finished = await call<episode.FinishEpisodeResponse>((done) =>
    episodes.finishEpisode(episode.FinishEpisodeRequest.create({ leaseId }), metadata, done));
  return finished.verdict!;
}

const { leaseId } = await call<AcquireLeaseResponse>((done) =>
  desktops.acquireLease(AcquireLeaseRequest.create({ holder: "agent.ts" }), metadata, done));
metadata.set("osw-lease", leaseId); // Sends the guest's calls to the leased desktop.
try {
  const { outcome, score, reason } = await play(leaseId);
  console.log(JSON.stringify({ outcome: outcomeToJSON(outcome), score, reason, frames }));
} finally {
  await call((done) => desktops.releaseLease({ leaseId }, metadata, done));
}
