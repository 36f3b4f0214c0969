// Written by `oncebitten install`, which replaces it. `oncebitten uninstall` removes it.
import { spawn } from "node:child_process";

const COMMAND = "@COMMAND@";
const TIMEOUT_MS = 10_000;

// Never rejects: an error thrown in a callback would replace the tool's output.
function runHook(payload, warn) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { detached: true });
    const timer = setTimeout(() => {
      resolve("");
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {}
    }, TIMEOUT_MS);
    const finish = (reply) => {
      clearTimeout(timer);
      resolve(reply);
    };
    const chunks = [];
    child.on("error", () => finish(""));
    child.on("close", () => finish(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stderr.on("data", (chunk) => warn(String(chunk)));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => null);
}

export const Oncebitten = async ({ client, directory }) => {
  const parents = new Map();
  const unlearned = new Set();
  const running = new Set();

  async function warn(message) {
    try {
      // On a terminal, stderr would be drawn over OpenCode's own screen.
      if (!process.stderr.isTTY) process.stderr.write(message);
      else await client.app.log({ body: { service: "oncebitten", level: "warn", message } });
    } catch {}
  }

  function send(sessionID, payload) {
    const reply = runHook({ ...payload, directory, parentID: parents.get(sessionID) }, warn);
    running.add(reply);
    return reply.finally(() => running.delete(reply));
  }

  function endTurn(sessionID) {
    unlearned.delete(sessionID);
    return send(sessionID, { event: { type: "session.idle", properties: { sessionID } } });
  }

  return {
    "tool.execute.after": async (input, output) => {
      try {
        unlearned.add(input.sessionID);
        if (input.tool !== "bash") return;
        const hint = (await send(input.sessionID, { input, output }))?.additionalContext;
        if (typeof hint === "string" && hint) output.output += `\n\n${hint}`;
      } catch {}
    },
    event: async (notice) => {
      try {
        const { type, properties } = notice.event;
        if (type === "session.idle") await endTurn(properties.sessionID);
        else if (type === "session.created" && properties.info.parentID) {
          parents.set(properties.info.id, properties.info.parentID);
        }
      } catch {}
    },
    // `opencode run` exits without waiting for `event`, but does wait for this.
    dispose: async () => {
      await Promise.allSettled([...running, ...[...unlearned].map(endTurn)]);
    },
  };
};
