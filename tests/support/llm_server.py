"""A server on the loopback that answers as the Anthropic and OpenAI APIs do, from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = ("anthropic", "openai")
_STOPS = {
    "end": ("end_turn", "stop"),
    "length": ("max_tokens", "length"),
    "refusal": ("refusal", "content_filter"),
}


@dataclass
class Say:
    """A model's reply. Anything but text is sent as JSON."""

    content: object
    #: A key of `_STOPS`, or what is to be sent as it is.
    stop: str | None = "end"
    usage: tuple | None = (1000, 200)


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"type": "error", "message": "no"}}'
    headers: dict = field(default_factory=dict)


#: It sends a blank now and then, and never ends.
DRIBBLE = object()
HANG_UP = object()


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])


def analysis(**changes):
    """A valid answer in Tier 2, with no solution."""
    answer = {
        "context": "Rendering the templates.",
        "tried": [],
        "failed_because": "The interpreter lacks a package.",
        "solution": None,
        "solution_calls": [],
        "confidence": 0.4,
        "tags": [],
    }
    return answer | changes


class LlmServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        #: Answers in turn, the last for good. A function is called with the request.
        self.script = [Say(analysis())]
        self.closing = threading.Event()

    def url(self, provider):
        return f"http://127.0.0.1:{self.server_port}" + ("/v1" if provider == "openai" else "")

    def config(self, provider="anthropic", **keys):
        """An [llm] section for this server, at $1 and $5 for a million tokens."""
        given = {"provider": provider, "base_url": self.url(provider), "model": "a-model"}
        given |= {"input_price": 1, "output_price": 5} | keys
        lines = (
            f"{key} = {json.dumps(value)}" for key, value in given.items() if value is not None
        )
        return "\n".join(["[llm]", *lines, ""])


@contextmanager
def serving():
    with LlmServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        script = self.server.script
        answer = script.pop(0) if len(script) > 1 else script[0]
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Say):
            answer = Raw(200, json.dumps(_reply(answer, request)))
        with suppress(OSError):
            if answer is DRIBBLE:
                self._begin(Raw(200))
                while not self.server.closing.wait(0.05):
                    self.wfile.write(b" ")
            elif answer is not HANG_UP:
                self._begin(answer)
                self.wfile.write(answer.body.encode())

    def _begin(self, answer):
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _reply(say, request):
    text = say.content if isinstance(say.content, str) else json.dumps(say.content)
    reply = {"id": "1", "model": request.body["model"]}
    stops = _STOPS.get(say.stop, (say.stop, say.stop))
    if request.path == "/v1/messages":
        names = ("input_tokens", "output_tokens")
        reply |= {"type": "message", "role": "assistant", "stop_reason": stops[0]}
        reply["content"] = [{"type": "text", "text": text}]
    else:
        names = ("prompt_tokens", "completion_tokens")
        message = {"role": "assistant", "content": text}
        reply |= {"object": "chat.completion", "created": 0}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": stops[1]}]
    return reply | ({"usage": dict(zip(names, say.usage, strict=True))} if say.usage else {})
