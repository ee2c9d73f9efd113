import asyncio
import logging
import socketserver
import threading
import time
from contextlib import asynccontextmanager
from email.utils import formatdate

import aiohttp
import pytest
from standardwebhooks import Webhook

from tests.notify.receiver import SECRET, Receiver
from tests.support import plain, wait_until
from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Alert
from turntrack.notify import outbox as outboxes
from turntrack.notify.messages import as_plain
from turntrack.notify.notifier import Notifier, Notifying

WALLBOARD = "https://wall.example.com"


@pytest.fixture
def receiver(monkeypatch):
    for name in ("LONGEST_PAUSE_SECONDS", "_REST_SECONDS", "_GATHER_SECONDS"):
        monkeypatch.setattr(outboxes, name, 0.02)
    monkeypatch.setattr(outboxes, "DIGEST_SECONDS", 0.3)
    with Receiver() as server:
        yield server


def alert(call, rule="Refund", severity="warning", **fields):
    return Alert(f"{call}.alert.{rule}", f"session-{call}", 3, rule, "A refund was promised", severity, **fields)


@asynccontextmanager
async def sending(url, words=None):
    notifier = Notifier(Notifying([url], WALLBOARD, secret=SECRET), lambda _: words)
    async with notifier.sending("http://127.0.0.1:8600/"):
        yield notifier, *notifier.outboxes.values()


async def until(condition):
    await asyncio.to_thread(wait_until, condition, 20)


async def test_a_web_address_gets_the_alert_once_and_the_standards_library_accepts_it(receiver):
    sent = alert("a", "Rückgabe.\nsofort", meta={"agent": "Desk 4"})
    async with sending(receiver.url) as (_, outbox):
        for _ in range(2):
            outbox.add(sent, time.time())
            await until(lambda: not outbox.holds(sent.id))
    ((body, headers),) = receiver.taken
    assert Webhook(SECRET).verify(body, headers) == plain(sent)
    assert "." not in headers["webhook-id"]


@pytest.mark.parametrize("status", [500, 404, 307])
async def test_a_refused_alert_is_tried_again_under_one_id_and_holds_up_no_other(receiver, status, caplog):
    receiver.answer = lambda body: status if body["session_id"] == "session-a" else 200
    async with sending(receiver.url) as (notifier, outbox):
        outbox.add(alert("a"), time.time())
        await until(lambda: len(receiver.tried) >= 3)
        assert f"HTTP {status}" in notifier.trouble()
        outbox.add(alert("b"), time.time())
        await until(lambda: receiver.taken)
        receiver.answer = lambda body: 200
        await until(lambda: len(receiver.taken) == 2)
    assert [body["session_id"] for body in receiver.bodies] == ["session-b", "session-a"]
    assert len({headers["webhook-id"] for _, headers in receiver.tried}) == 2
    assert notifier.trouble() is None


@pytest.mark.parametrize("scheme", ["http", "json"])
async def test_after_an_hour_an_alert_is_given_up_and_no_log_has_the_address(receiver, scheme, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answer, settled = lambda body: 503, []
    async with sending(f"{scheme}://kim:passw0rd@{receiver.place}") as (notifier, outbox):
        outbox.on_settled = settled.append
        outbox.add(alert("a"), time.time() - 3599)
        await until(lambda: settled)
    assert receiver.tried and (settled, outbox.given_up) == (["a.alert.Refund"], 1)
    assert "gave up 1 alerts for --notify address 1" in caplog.text
    assert "Alerts given up for --notify address 1: 1." in notifier.trouble()
    assert not any(secret in caplog.text + notifier.trouble() for secret in ("s3cret", "passw0rd"))


async def test_a_chat_message_links_to_the_call_and_its_words_mention_nobody(receiver):
    async with sending(f"json://{receiver.place}", "tell <!channel> and @everyone") as (_, outbox):
        outbox.add(alert("a", severity="critical", meta={"agent": "<@U123>", "queue": "Cards"}), time.time())
        await until(lambda: receiver.taken)
    (message,) = receiver.bodies
    assert (message["title"], message["type"]) == ("Critical: Refund", "failure")
    assert message["message"].splitlines() == [
        "A refund was promised",
        "Call session-a, agent ‹＠U123›, queue Cards",
        "“tell ‹!channel› and ＠everyone”",
        f"{WALLBOARD}/calls/a",
    ]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("<at>Kim</at> &lt;!here&gt;", "‹at›Kim‹/at› ＆lt;!here＆gt;"),
        ("[pay](https://example.com) www.example.com", "[pay] (https: //example.com) www .example.com"),
        ("*a* _b_ `c`\n# call_7 [CARD]", "∗a∗ ＿b＿ 'c' # call_7 [CARD]"),
    ],
)
def test_words_stay_text(words, shown):
    assert as_plain(words) == shown


async def test_a_storm_is_folded_into_digests_that_count_every_alert(receiver):
    async with sending(f"json://{receiver.place}") as (_, outbox):
        for call in range(300):
            outbox.add(alert(call, *(("Legal", "critical") if call == 299 else ())), time.time())
        await until(lambda: receiver.taken)
        for call in range(300, 340):  # and these one by one
            outbox.add(alert(call), time.time())
            await asyncio.sleep(0.03)
        await until(lambda: not outbox.holds("339.alert.Refund"))
    titles = [body["title"] for body in receiver.bodies]
    assert receiver.bodies[0]["message"].splitlines()[:3] == [
        "1 × Legal",
        "299 × Refund",
        f"Legal: {WALLBOARD}/calls/299",
    ]
    assert sum(int(title.split()[0]) if title.endswith("alerts") else 1 for title in titles) == 340
    assert len(titles) < 30


@pytest.fixture
def pasted(receiver, monkeypatch):
    """Whatever address is posted to, the local receiver gets the request."""
    post = aiohttp.ClientSession.post
    monkeypatch.setattr(aiohttp.ClientSession, "post", lambda http, _, **options: post(http, receiver.url, **options))
    return receiver


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://hooks.slack.com/services/T0/B0/x", "text"),
        ("https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t", "text"),
        ("https://discord.com/api/webhooks/1/x?thread_id=2", "content"),
        ("https://canary.discordapp.com/api/v10/webhooks/1/x", "content"),
        ("https://discord.com/api/webhooks/1/x/slack", "text"),
    ],
)
async def test_a_chat_tool_s_own_webhook_gets_a_message_in_its_form(pasted, url, key):
    async with sending(url) as (_, outbox):
        outbox.add(alert("a"), time.time())
        await until(lambda: pasted.taken)
    assert pasted.bodies == [{key: f"Warning: Refund\nA refund was promised\nCall session-a\n{WALLBOARD}/calls/a"}]


@pytest.mark.parametrize("count", [1, 40])
async def test_no_message_passes_discord_s_limit(pasted, count):
    long, meta = "x" * 400, {"agent": "y" * 400, "queue": "z" * 400}
    async with sending("https://discord.com/api/webhooks/1/x", long) as (_, outbox):
        for call in range(count):
            outbox.add(Alert(f"{call}.alert.r", long, 3, f"{call}{long}", long, "info", meta=meta), time.time())
        await until(lambda: pasted.taken)
    (text,) = (body["content"] for body in pasted.bodies)
    assert 1300 < len(text) <= 2000 and f"{WALLBOARD}/calls/0" in text


class MailServer(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            answer = b"250 ok"
            if line.upper().startswith(b"RCPT"):
                name = line.partition(b"<")[2].partition(b"@")[0].decode()
                answer = b"450 not now" if name in self.server.refused else answer
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                subjects = [text for text in iter(self.rfile.readline, b".\r\n") if text.startswith(b"Subject")]
                self.server.mail.append((name, subjects[0].decode().removeprefix("Subject:").strip()))
            self.wfile.write(answer + b"\r\n")


async def test_a_bad_recipient_is_tried_again_and_the_good_one_gets_each_alert_once(receiver):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), MailServer) as server:
        server.mail, server.refused = [], {"bad"}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"mailto://127.0.0.1:{server.server_address[1]}?from=t@example.com&to=bad@example.com,good@example.com"
        async with sending(url) as (notifier, outbox):
            for number, rule in enumerate(("One", "Two"), 1):
                outbox.add(alert(rule, rule), time.time())
                await until(lambda number=number: len(server.mail) >= number)
                await asyncio.sleep(0.3)  # for several tries
            assert "one of its recipients" in notifier.trouble()
            server.refused = set()
            await until(lambda: not outbox.holds("One.alert.One") and not outbox.holds("Two.alert.Two"))
        server.shutdown()
    assert [subject for name, subject in server.mail if name == "good"] == ["Warning: One", "Warning: Two"]
    assert sorted(subject for name, subject in server.mail if name == "bad") in (
        ["Warning: One", "Warning: Two"],
        ["2 alerts"],
    )


async def test_after_410_a_receiver_gets_nothing_more(receiver):
    receiver.answer = lambda body: 410
    async with sending(receiver.url) as (notifier, outbox):
        outbox.add(alert("a"), time.time())
        await until(lambda: outbox.given_up)
        outbox.add(alert("b"), time.time())
        await asyncio.sleep(0.2)
    assert (len(receiver.tried), outbox.given_up) == (1, 2) and "HTTP 410" in notifier.trouble()


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
async def test_retry_after_holds_back_every_alert(receiver, status, as_date):
    times, due = [], int(time.time()) + 2
    receiver.answer_headers = {"Retry-After": formatdate(due, usegmt=True) if as_date else "1"}
    receiver.answer = lambda body: times.append(time.time()) or (status if len(times) == 1 else 200)
    async with sending(receiver.url) as (_, outbox):
        outbox.add(alert("a"), time.time())
        await until(lambda: outbox.failure)
        outbox.add(alert("b"), time.time())
        await until(lambda: len(receiver.taken) == 2)
    assert len(times) == 3 and times[1] >= (due if as_date else times[0] + 1)


@pytest.mark.parametrize("is_kept", [False, True])
async def test_a_stop_counts_the_alerts_that_it_drops(receiver, caplog, is_kept):
    receiver.answer = lambda body: 500
    async with sending(receiver.url) as (_, outbox):
        outbox.on_settled = pytest.fail if is_kept else None
        for call in "ab":
            outbox.add(alert(call), time.time())
    assert ("gave up 2 alerts for --notify address 1, since the server is stopping" in caplog.text) != is_kept


def test_alerts_go_out_from_the_severity_that_is_set():
    notifier = Notifier(Notifying([], WALLBOARD, "warning"), lambda _: None)
    assert [notifier.wants(alert("a", severity=level)) for level in ("info", "warning", "critical")] == [0, 1, 1]


@pytest.mark.parametrize(
    ("url", "secret", "message"),
    [
        ("nosuch://s3cret", None, "address 1 is no address that Apprise knows"),
        ("http:///s3cret", None, "address 1 is no web address"),
        ("http://127.0.0.1:s3cret/", None, "address 1 is no web address"),
        ("http://127.0.0.1/", "s3cret", "whsec_"),
    ],
)
def test_a_wrong_setting_is_refused_without_being_quoted(url, secret, message):
    with pytest.raises(TurntrackError, match=message) as refusal:
        Notifier(Notifying([url], WALLBOARD, secret=secret), lambda _: None)
    assert "s3cret" not in str(refusal.value)
