// Written by `oncebitten install`, which replaces it. `oncebitten uninstall` removes it.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";

const COMMAND = "@COMMAND@";
const HAS_GUARD = false;
const TIMEOUT_MS = 10_000;
const GUARD_TIMEOUT_MS = 3_000;
const RECENT_CALLS = 50;
const STOPPED = "oncebitten stopped this command";

// Never rejects: an error thrown in a callback would replace the tool's output.
function runHook(payload, warn, timeoutMs) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { detached: true });
    const timer = setTimeout(() => {
      resolve("");
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {}
    }, timeoutMs);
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

// Parts are ordered by id, and ours must follow the user's. `synthetic` marks it as not typed.
function partAfter(parts, { id: messageID, sessionID }, text) {
  const last = parts.map((part) => part.id).sort().at(-1);
  const id = last + randomBytes(4).toString("hex");
  return { id, messageID, sessionID, type: "text", synthetic: true, text };
}

export const Oncebitten = async ({ client, directory }) => {
  const parents = new Map();
  const unlearned = new Set();
  const running = new Set();
  // The latest calls of each turn, by which the hook tells a loop from a test run between edits.
  const recentCalls = new Map();
  // For each session that was compacted: the hook's taking note of it, and then its briefing.
  const compactions = new Map();

  async function warn(message) {
    try {
      // On a terminal, stderr would be drawn over OpenCode's own screen.
      if (!process.stderr.isTTY) process.stderr.write(message);
      else await client.app.log({ body: { service: "oncebitten", level: "warn", message } });
    } catch {}
  }

  async function toast(message) {
    try {
      await client.tui.showToast({ body: { message, variant: "warning", duration: 15_000 } });
    } catch {}
  }

  // Gives the text that the hook has for the model, or "".
  async function send(sessionID, payload, field = "additionalContext", timeoutMs = TIMEOUT_MS) {
    const parentID = parents.get(sessionID);
    const pending = runHook({ ...payload, directory, parentID }, warn, timeoutMs);
    running.add(pending);
    const reply = await pending;
    running.delete(pending);
    if (typeof reply?.systemMessage === "string" && !parentID) toast(reply.systemMessage);
    return typeof reply?.[field] === "string" ? reply[field] : "";
  }

  function announce(type, sessionID) {
    return send(sessionID, { event: { type, properties: { sessionID } } });
  }

  function endTurn(sessionID) {
    unlearned.delete(sessionID);
    recentCalls.delete(sessionID);
    return announce("session.idle", sessionID);
  }

  return {
    "chat.message": async ({ sessionID }, output) => {
      try {
        unlearned.add(sessionID);
        await compactions.get(sessionID)?.noted;
        // An attached file can be many megabytes, and is no part of the task.
        const parts = output.parts.filter((part) => part.type === "text" && !part.synthetic);
        const briefing = await send(sessionID, { input: { sessionID }, output: { parts } });
        if (briefing) output.parts.push(partAfter(output.parts, output.message, briefing));
      } catch {}
    },
    // An automatic compaction is followed by no prompt. The system prompt is built anew for each
    // request, so the briefing goes into every one.
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      try {
        const compaction = compactions.get(sessionID);
        if (!compaction) return;
        await compaction.noted;
        compaction.briefing ??= announce("experimental.chat.system.transform", sessionID);
        const briefing = await compaction.briefing;
        if (briefing) output.system.push(briefing);
      } catch {}
    },
    // Whatever is thrown here denies the call.
    "tool.execute.before": async (input, output) => {
      let reason = "";
      try {
        if (!HAS_GUARD || input.tool !== "bash") return;
        reason = await send(input.sessionID, { input, output }, "reason", GUARD_TIMEOUT_MS);
      } catch {}
      if (reason.startsWith(STOPPED)) throw new Error(reason);
    },
    "tool.execute.after": async (input, output) => {
      try {
        const { tool, sessionID, callID } = input;
        unlearned.add(sessionID);
        const earlier = recentCalls.get(sessionID) ?? [];
        const recent = [...earlier, { tool, callID }].slice(-RECENT_CALLS);
        recentCalls.set(sessionID, recent);
        if (tool !== "bash") return;
        const hint = await send(sessionID, { input, output, recent });
        if (hint) output.output += `\n\n${hint}`;
      } catch {}
    },
    event: async (notice) => {
      try {
        const { type, properties } = notice.event;
        if (type === "session.idle") await endTurn(properties.sessionID);
        else if (type === "session.compacted") {
          compactions.set(properties.sessionID, { noted: announce(type, properties.sessionID) });
        } else if (type === "session.created" && properties.info.parentID) {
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
