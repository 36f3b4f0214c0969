// Nothing runs while this loads: an extension that fails to load stops pi from starting.
export default function (pi) {
  let screen = null;
  const show = (message) =>
    screen ? screen.notify(message.trim(), "warning") : process.stderr.write(`${message.trim()}\n`);
  const sessions = new Sessions({
    signs: {
      compaction: "session_compact",
      request: "context",
      end: "agent_settled",
      last: "session_shutdown",
    },
    warn: show,
    notify: show,
  });
  // Hints for the commands of a script, by the script's call. It may print nothing of theirs.
  const heldHints = new Map();
  let repliedAt;

  function on(type, handle) {
    pi.on(
      type,
      safely((event, { cwd, sessionManager, hasUI, ui }) => {
        screen = hasUI ? ui : null;
        const sessionId = sessionManager.getSessionId();
        const ctx = { cwd, sessionId, sessionFile: sessionManager.getSessionFile(), repliedAt };
        return handle(event, sessions.open(sessionId, { ctx }));
      }),
    );
  }

  on("before_agent_start", async ({ type, prompt }, session) => {
    const content = prompt && (await session.briefing({ event: { type, prompt } }));
    if (content) return { message: ourMessage(content) };
  });
  on("message_end", ({ message }, session) => {
    if (message.role === "assistant") repliedAt = message.timestamp;
    // One that is typed while the agent works starts no run of its own.
    else if (message.role === "user") session.noteCall({ tool: "prompt" });
  });
  on("tool_call", async (event, session) => {
    const reason = event.toolName === "bash" && (await session.reasonToStop({ event }));
    if (reason) return { block: true, reason };
  });
  on("tool_result", async ({ structuredContent, details, ...event }, session) => {
    const { toolName, toolCallId, parentToolCallId, content, isError } = event;
    const hints = heldHints.get(toolCallId) ?? [];
    heldHints.delete(toolCallId);
    const call = { tool: toolName, callID: toolCallId, repliedAt };
    if (toolName === "bash" || !isError) session.noteCall(call);
    if (toolName === "bash") hints.push(await session.hint({ event }));
    if (parentToolCallId) {
      heldHints.set(parentToolCallId, [...(heldHints.get(parentToolCallId) ?? []), ...hints]);
      return;
    }
    const added = hints.filter(Boolean).map((text) => ({ type: "text", text }));
    // pi drops the structured content unless it is given again.
    if (added.length) return { content: [...content, ...added], structuredContent };
  });
  on("session_compact", async (_, session) => void (await session.noteCompaction()));
  on("context", async ({ messages }, session) => {
    const content = await session.briefingAfterCompaction();
    if (!content || messages.some((one) => one.content === content)) return;
    // Always in one place, after the summary, so that the provider's cache keeps working.
    const [summary, ...rest] = messages;
    const briefing = { role: "custom", ...ourMessage(content), timestamp: summary.timestamp };
    return { messages: [summary, briefing, ...rest] };
  });
  on("agent_settled", (_, session) => session.endTurn());
  on("session_shutdown", (_, session) => session.end());
}

function ourMessage(content) {
  return { customType: "oncebitten", content, display: false };
}
