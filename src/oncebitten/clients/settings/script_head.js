// Written by `oncebitten install`, which replaces it. `oncebitten uninstall` removes it.
import { spawn } from "node:child_process";

const COMMAND = "@COMMAND@";
const HAS_GUARD = false;
const TIMEOUT_MS = 10_000;
const GUARD_TIMEOUT_MS = 3_000;
const RECENT_CALLS = 50;
const STOPPED = "oncebitten stopped this command";

// A callback that throws would deny a call, or replace its output.
function safely(callback) {
  return async (...given) => {
    try {
      return await callback(...given);
    } catch {}
  };
}

// Gives the hook's reply, or null if it is broken, late or gone.
function runHook(payload, env, warn, timeoutMs) {
  return new Promise((resolve) => {
    const input = JSON.stringify(payload);
    const child = spawn("/bin/sh", ["-c", COMMAND], { detached: true, env });
    const streams = [child.stdin, child.stdout, child.stderr];
    const timer = setTimeout(
      safely(() => {
        finish("");
        for (const stream of streams) stream.destroy();
        process.kill(-child.pid, "SIGKILL");
      }),
      timeoutMs,
    );
    const finish = (reply) => {
      clearTimeout(timer);
      resolve(reply);
    };
    const chunks = [];
    child.on("error", () => finish(""));
    child.on("close", () => finish(Buffer.concat(chunks).toString()));
    for (const stream of streams) stream.on("error", () => {});
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stderr.on("data", (chunk) => warn(String(chunk)));
    child.stdin.end(input);
  })
    .then(JSON.parse)
    .catch(() => null);
}

// One session's side of the hook. `client` has:
//   signs    its names for the events `compaction`, `request`, `end` and, if it has one, `last`
//   warn     takes what the hook printed on stderr
//   notify   takes a notice for the person, and the session
class Session {
  // Sent with every event: which session it is, and where.
  about = {};
  // The hook's environment, if it is not this process's.
  env = undefined;
  // The latest calls of the turn, by which the hook tells a loop from a test run between edits.
  recent = [];
  isUnlearned = false;
  hasEndedTurn = false;
  running = new Set();
  // After a compaction: the hook's taking note of it, and then its briefing.
  compaction = null;

  constructor(client) {
    this.client = client;
  }

  async briefing(payload) {
    this.isUnlearned = true;
    await this.compaction?.noted;
    return this.send(payload);
  }

  async reasonToStop(payload) {
    const reason = HAS_GUARD ? await this.send(payload, "reason", GUARD_TIMEOUT_MS) : "";
    return reason.startsWith(STOPPED) ? reason : "";
  }

  noteCall(call) {
    this.isUnlearned = true;
    this.recent = [...this.recent, call].slice(-RECENT_CALLS);
  }

  hint(payload) {
    return this.send({ ...payload, recent: this.recent });
  }

  noteCompaction() {
    this.compaction = { noted: this.announce("compaction") };
    return this.compaction.noted;
  }

  // An automatic compaction is followed by no prompt, so this goes into every later request.
  async briefingAfterCompaction() {
    const compaction = this.compaction;
    if (!compaction) return "";
    await compaction.noted;
    return (compaction.briefing ??= this.announce("request"));
  }

  // Also waits for an end that was announced earlier, since the client may be about to exit.
  async endTurn() {
    if (this.isUnlearned) this.announce("end");
    this.hasEndedTurn ||= this.isUnlearned;
    this.isUnlearned = false;
    this.recent = [];
    await Promise.all(this.running);
  }

  // Quiet turns wait to be learned from until this.
  async end() {
    await Promise.all(this.running);
    if (this.isUnlearned || this.hasEndedTurn) await this.announce("last");
    this.isUnlearned = this.hasEndedTurn = false;
  }

  announce(sign) {
    return this.send({ event: { type: this.client.signs[sign] } });
  }

  // Gives the text that the hook has for the model, or "".
  async send(payload, field = "additionalContext", timeoutMs = TIMEOUT_MS) {
    const warn = safely(this.client.warn);
    const pending = runHook({ ...payload, ...this.about }, this.env, warn, timeoutMs);
    this.running.add(pending);
    const reply = await pending;
    this.running.delete(pending);
    const notice = reply?.systemMessage;
    if (typeof notice === "string") await safely(this.client.notify)(notice, this);
    return typeof reply?.[field] === "string" ? reply[field] : "";
  }
}

class Sessions extends Map {
  constructor(client) {
    super();
    this.client = client;
  }

  open(id, about) {
    if (!this.has(id)) this.set(id, new Session(this.client));
    Object.assign(this.get(id).about, about);
    return this.get(id);
  }

  endTurns() {
    return Promise.all([...this.values()].map((session) => session.endTurn()));
  }
}
