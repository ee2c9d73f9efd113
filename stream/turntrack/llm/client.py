"""Puts many questions to a language model. A question that fails has no answer, and spoils nothing else."""

import logging
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from multiprocessing.pool import ThreadPool
from pathlib import Path

from rich.console import Console
from rich.progress import track

from turntrack.core.errors import TurntrackError, require_extra

log = logging.getLogger(__name__)
AT_ONCE = 4  # requests under way. After as many failures in a row, the server is asked nothing more
KEEP_DAYS = 30
_MOST_TOKENS = 2000  # leaves a reasoning model room to think
_THINKING = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)


class LanguageModel:
    """The model `name` on the server at `url`, such as http://localhost:11434/v1. Its key is in TURNTRACK_LLM_KEY."""

    def __init__(self, url: str, name: str, timeout: float = 60) -> None:
        require_extra("llm", "openai", "--llm")
        if not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise TurntrackError("--llm takes the server's address, such as http://localhost:11434/v1")
        self._url, self.name, self._timeout = url, name, timeout
        self._failures = 0  # in a row
        self._problem = ""  # the latest, in words that are safe to log

    @property
    def mark(self) -> str:
        """What stands beside anything that it wrote."""
        return f"model-written by {self.name}"

    @property
    def _has_given_up(self) -> bool:
        return self._failures >= AT_ONCE

    def answers(self, task: str, texts: Sequence[str], tidy: Callable[[str], str | None]) -> list[str | None]:
        """An answer for each text, or None. `tidy` gives a reply's usable form, or None if it has none.

        Each text has a request of its own, so what one says cannot change another's answer.
        """
        if not texts:
            return []
        had_given_up = self._has_given_up
        keys = [sha256(ascii((self._url, self.name, task, text)).encode()).hexdigest() for text in texts]
        with closing(_open_cache()) as cache:
            find = "SELECT key, answer FROM answers WHERE key = ?"
            known = dict(row for key in keys for row in cache.execute(find, [key]))
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
            for key, reply in self._replies(task, missing) if missing and not had_given_up else ():
                if answer := tidy(reply):
                    known[key] = answer
                    cache.execute("REPLACE INTO answers VALUES (?, ?, ?)", [key, answer, time.time()])
                elif reply:
                    self._problem = "its reply was not what was asked for"
        if not had_given_up and (failed := sum(key not in known for key in keys)):
            problem = (self._problem or "its reply was empty") + ", so it is asked no more" * self._has_given_up
            log.warning("the language model left %d of %d requests unanswered: %s", failed, len(keys), problem)
        return [known.get(key) for key in keys]

    def _replies(self, task: str, texts: dict[str, str]) -> Iterator[tuple[str, str]]:
        import openai

        # Without a key of ours, the client would send this server the user's OPENAI_API_KEY.
        api_key = os.environ.get("TURNTRACK_LLM_KEY", "").strip() or "none"

        def ask(key: str) -> tuple[str, str]:
            if self._has_given_up:
                return key, ""
            try:
                completion = client.chat.completions.create(
                    model=self.name,
                    messages=[{"role": "system", "content": task}, {"role": "user", "content": texts[key]}],
                    max_completion_tokens=_MOST_TOKENS,
                )
                reply = _THINKING.sub("", completion.choices[0].message.content or "")
            except Exception as error:  # the client does not check a reply's shape, so a wrong one can raise anything
                status = getattr(error, "status_code", None)  # not the message, which may quote a call or the key
                self._problem = f"the server answered HTTP {status}" if status else _without_status(error)
                self._failures += status != 400  # that is about one request, such as a call that is too long
                return key, ""
            self._failures = 0
            return key, reply

        console = Console(stderr=True)
        client = openai.OpenAI(base_url=self._url, api_key=api_key, timeout=self._timeout, max_retries=1)
        with client, ThreadPool(AT_ONCE) as pool:  # unlike an executor's, its threads do not hold up Ctrl-C
            replies = pool.imap_unordered(ask, texts)
            quiet = not console.is_terminal
            yield from track(replies, f"asking {self.name}", len(texts), console=console, transient=True, disable=quiet)


def _without_status(error: Exception) -> str:
    known = {"APITimeoutError": "the server took too long", "APIConnectionError": "the server could not be reached"}
    return known.get(type(error).__name__, "the reply was no chat completion, so check the address in --llm")


def _open_cache() -> sqlite3.Connection:
    """The answers of earlier runs, by a hash of the question. Only this user can read them."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "turntrack"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / "llm-answers.db").touch(0o600)
        return _with_table(folder / "llm-answers.db")
    except (OSError, sqlite3.Error) as error:
        log.warning("the language model's answers cannot be kept in %s, so a later run asks again: %s", folder, error)
        return _with_table(":memory:")


def _with_table(path: Path | str) -> sqlite3.Connection:
    cache = sqlite3.connect(path, isolation_level=None)
    cache.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT, time REAL)")
    cache.execute("DELETE FROM answers WHERE time < ?", [time.time() - KEEP_DAYS * 24 * 3600])
    return cache
