// Serves /KIND/ARGUMENT, and logs each request as common/steps.py does.
const fs = require("fs");
const http = require("http");
const https = require("https");
const run = require("/usr/local/lib/work.node");

const log = fs.openSync(process.env.LOGS + "/app.jsonl", "a");
const agent = new http.Agent({ keepAlive: true });
const now = () => Number(process.hrtime.bigint());

async function inPool(line, kind, argument) {
  const begin = now();
  line.threads.pool = await new Promise((resolve) => run(kind, argument, resolve));
  line.steps[kind] = now() - begin;
}

async function askStock(line, path) {
  const begin = now();
  const answer = await new Promise((resolve) =>
    http.get({ host: "192.0.2.30", port: 9000, path, agent }, (response) => {
      let text = "";
      response.on("data", (part) => (text += part)).on("end", () => resolve(JSON.parse(text)));
    }),
  );
  Object.assign(line.threads, answer.threads);
  Object.assign(line.steps, answer.steps, { stock: now() - begin });
}

function compute(ms) {
  for (const end = now() + ms * 1e6; now() < end; ) {
    for (let i = 0; i < 100; i++) JSON.stringify({ i });
  }
}

async function serve(request, response) {
  const id = Number(request.headers["x-request-id"]);
  const line = { id, threads: { worker: process.pid }, start_ns: now(), steps: {} };
  line.client_port = request.socket.remotePort;
  const [, kind, argument] = request.url.split("/");
  if (kind === "export") {
    compute(Number(argument));
  } else if (kind === "lookup") {
    await inPool(line, "block", argument);
  } else if (kind === "image") {
    await inPool(line, "read", "/slow/" + argument);
  } else if (kind === "login") {
    await inPool(line, "hash", "3");
    await askStock(line, "/item/" + argument);
  } else {
    await askStock(line, request.url);
  }
  line.end_ns = now();
  fs.writeSync(log, JSON.stringify(line) + "\n");
  response.end(".".repeat(300));
}

const server = http.createServer(serve);
server.keepAliveTimeout = 120000;
server.listen(80, "192.0.2.20");
if (process.env.VARIANT === "outside") {
  const secure = https.createServer({ key: fs.readFileSync("/tmp/key"), cert: fs.readFileSync("/tmp/cert") }, serve);
  secure.keepAliveTimeout = 120000;
  secure.listen(443, "198.51.100.15");
}
