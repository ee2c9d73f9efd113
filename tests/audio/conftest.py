import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.speaking import call_of, save

CALL = [
    ("agent", "Thank you for calling. How can I help you today?"),
    ("customer", "Hello, I have lost my card and I need a new one."),
    ("agent", "I can help you with that. Could you tell me your pin number please?"),  # Piper spells capitals
    ("customer", "Yes, it is four eight two one."),
    ("agent", "Thank you. Is there anything else that I can do for you?"),
    ("customer", "I would like to speak to a manager about my account."),
]


@pytest.fixture(scope="session")
def whisper(made_once):
    def convert(folder):
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter("openai/whisper-tiny", copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8", force=True)

    return made_once("whisper", convert)


@pytest.fixture(scope="session")
def call(made_once):
    """The sound of `CALL`, the times of its turns, and its file."""

    def speak(folder):
        sound, times = call_of(CALL)
        np.savez(folder / "call.npz", sound=sound, times=times)
        save(folder / "call.wav", sound)

    folder = made_once("spoken-call", speak)
    return SimpleNamespace(**np.load(folder / "call.npz"), file=folder / "call.wav")


@pytest.fixture
def server():
    """Has OpenAI's transcription interface, and hears the same words in everything. It notes each request."""
    state = SimpleNamespace(requests=[], status=200, may_answer=threading.Event())
    state.may_answer.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            state.requests.append((self.path, self.headers["Authorization"], body))
            state.may_answer.wait()
            self.send_response(state.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"text": "some words"}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}/v1"
        yield state
        state.may_answer.set()
        http.shutdown()
