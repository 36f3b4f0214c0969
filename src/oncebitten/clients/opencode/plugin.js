// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
export default { id: "oncebitten", server, setup };

const SIGNS = {
  compaction: "session.compacted",
  request: "experimental.chat.system.transform",
  end: "session.idle",
};

async function server({ client, directory }) {
  const sessions = new Sessions({
    signs: SIGNS,
    // On a terminal, stderr would be drawn over OpenCode's own screen.
    warn: (message) =>
      process.stderr.isTTY
        ? client.app.log({ body: { service: "oncebitten", level: "warn", message } })
        : process.stderr.write(message),
    notify(message, { about }) {
      const toast = { body: { message, variant: "warning", duration: 15_000 } };
      if (!about.parentID) safely(() => client.tui.showToast(toast))();
    },
  });
  const sessionOf = (sessionID, more) => sessions.open(sessionID, { sessionID, directory, ...more });
  const reasonToStop = safely(
    (input, output) =>
      input.tool === "bash" && sessionOf(input.sessionID).reasonToStop({ input, output }),
  );

  return {
    "chat.message": safely(async ({ sessionID }, output) => {
      // An attached file can be many megabytes, and is no part of the task.
      const parts = output.parts.filter((part) => part.type === "text" && !part.synthetic);
      const briefing = await sessionOf(sessionID).briefing({ output: { parts } });
      if (briefing) output.parts.push(partAfter(output.parts, output.message, briefing));
    }),
    "experimental.chat.system.transform": safely(async ({ sessionID }, output) => {
      const briefing = await sessions.get(sessionID)?.briefingAfterCompaction();
      if (briefing) output.system.push(briefing);
    }),
    "tool.execute.before": async (input, output) => deny(await reasonToStop(input, output)),
    "tool.execute.after": safely(async (input, output) => {
      const session = sessionOf(input.sessionID);
      session.noteCall({ tool: input.tool, callID: input.callID });
      const hint = input.tool === "bash" && (await session.hint({ input, output }));
      if (hint) output.output += `\n\n${hint}`;
    }),
    event: safely(async ({ event: { type, properties } }) => {
      if (type === "session.idle") await sessions.get(properties.sessionID)?.endTurn();
      else if (type === "session.compacted") await sessionOf(properties.sessionID).noteCompaction();
      else if (type === "session.created") {
        sessionOf(properties.info.id, { parentID: properties.info.parentID });
      }
    }),
    // `opencode run` exits without waiting for `event`, but does wait for this.
    dispose: safely(() => sessions.endTurns()),
  };
}

// Parts are ordered by id, and ours must follow the user's. `synthetic` marks it as not typed.
function partAfter(parts, { id: messageID, sessionID }, text) {
  const last = parts.map((part) => part.id).sort().at(-1);
  const id = last + Math.random().toString(16).slice(2, 10);
  return { id, messageID, sessionID, type: "text", synthetic: true, text };
}

function deny(reason) {
  if (reason) throw new Error(reason);
}

// A background service calls this once for each project, and may then live for days.
async function setup(ctx) {
  if (!ctx.tool?.hook) return; // OpenCode 1 calls it too
  // The model gets a synthetic message's text, and the person sees only its description.
  const post = (sessionID, text, description) =>
    ctx.session.synthetic({ sessionID, text, description, resume: false });
  const sessions = new Sessions({
    signs: SIGNS,
    warn: (message) => process.stderr.write(message),
    notify: (notice, { about }) =>
      about.parentID || post(about.sessionID, "(A notice was shown to the user.)", notice),
  });
  const sessionOf = (sessionID, more) =>
    sessions.open(sessionID, { sessionID, directory: ctx.location.directory, ...more });
  const reasonToStop = safely(
    ({ tool, sessionID, id, input }) =>
      tool === "shell" && sessionOf(sessionID).reasonToStop({ tool, id, input }),
  );
  // The environments of the latest shells. OpenCode names the session in each after our callback.
  let shells = [];

  await ctx.session.hook(
    "prompt",
    safely(async ({ sessionID, prompt: { text } }) => {
      const parentID = (await safely(() => ctx.session.get({ sessionID }))())?.parentID;
      const briefing = await sessionOf(sessionID, { parentID }).briefing({ prompt: { text } });
      if (briefing) await post(sessionID, briefing);
    }),
  );
  // The news that a compaction has ended can come later than the next request. The first counts.
  const compactions = new Map();
  await ctx.session.hook(
    "compaction",
    safely(({ sessionID }) => void compactions.set(sessionID, "begun")),
  );
  await ctx.session.hook(
    "context",
    safely(async ({ sessionID, system }) => {
      if (compactions.get(sessionID) === "begun") {
        compactions.set(sessionID, "noted");
        sessionOf(sessionID).noteCompaction();
      }
      const text = await sessions.get(sessionID)?.briefingAfterCompaction();
      if (text) system.push({ type: "text", text });
    }),
  );
  await ctx.shell.hook(
    "create.before",
    safely(({ env }) => void (shells = [...shells, env].slice(-RECENT_CALLS))),
  );
  await ctx.tool.hook("execute.before", async (call) => deny(await reasonToStop(call)));
  await ctx.tool.hook(
    "execute.after",
    safely(async (call) => {
      const { tool, sessionID, id, input, status, result } = call;
      if (status !== "completed") return;
      const session = sessionOf(sessionID);
      session.noteCall({ tool, callID: id });
      if (tool !== "shell") return;
      const shell = shells.findLast((env) => env.OPENCODE_SESSION_ID === sessionID);
      if (shell) session.env = withOurVariablesOf(shell);
      const { content, metadata } = result;
      const text = await session.hint({ tool, id, input, status, result: { content, metadata } });
      if (text) call.result = { ...result, content: [...content, { type: "text", text }] };
    }),
  );

  // These come for every project's sessions, so only those that are known here count.
  const note = safely(({ type, data: { sessionID } }) => {
    if (type === "session.deleted") sessions.delete(sessionID);
    else if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
      sessions.get(sessionID)?.endTurn();
    } else if (/^session\.compaction\.(ended|failed)$/.test(type)) {
      const stage = compactions.get(sessionID);
      compactions.delete(sessionID);
      const isOurs = stage || sessions.has(sessionID);
      if (isOurs && stage !== "noted" && type.endsWith("ended")) {
        sessionOf(sessionID).noteCompaction();
      }
    }
  });
  const subscription = new AbortController();
  safely(async () => {
    for await (const event of ctx.event.subscribe({ signal: subscription.signal })) note(event);
  })();
  return safely(async () => {
    subscription.abort();
    await sessions.endTurns();
  });
}

// The service has the environment of whichever `opencode` started it. A session's shell has that
// of the one which opened the session.
function withOurVariablesOf(shell) {
  const pick = (env, isOurs) =>
    Object.entries(env).filter(([name]) => name.startsWith("ONCEBITTEN_") === isOurs);
  return Object.fromEntries([...pick(process.env, false), ...pick(shell, true)]);
}
