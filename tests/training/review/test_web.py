"""Only the person who started a review can read the calls and decide."""

import os
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from aiohttp.test_utils import TestClient, TestServer
from playwright.sync_api import expect

from tests.support import COMMAND
from tests.training.review.browsing import address_from
from turntrack_training.review.server import make_app
from turntrack_training.review.web import ReviewServer


async def test_requests_without_the_token_other_origins_and_stale_tabs_are_refused(rows, write, start):
    review = start(write(rows))
    async with TestClient(TestServer(make_app(ReviewServer(review, "turntrack learn"), "secret"))) as client:
        for address in ("/", "/api/review", "/api/review?token=wrong", "/None"):
            assert (await client.get(address)).status == 401
        assert (await client.post("/api/review", json={})).status == 401

        reply = await client.get("/api/review", headers=(token := {"Authorization": "Bearer secret"}))
        assert reply.headers["X-Frame-Options"] == "DENY"
        accept = {"action": "accept", "version": (await reply.json())["version"]}
        for origin in ("http://example.org", "null"):
            assert (await client.post("/api/review", json=accept, headers=token | {"Origin": origin})).status == 403
        for bad in ([], accept | {"action": "delete"}, accept | {"action": "rename", "old": "NONE", "new": "A"}):
            assert (await client.post("/api/review", json=bad, headers=token)).status == 400
        assert not review.can_undo

        first, second = [await client.post("/api/review", json=accept, headers=token) for _ in range(2)]
        assert (first.status, second.status, (await second.json())["checked"]) == (200, 409, 1)


def test_the_browser_gets_an_address_that_works_once_and_is_not_the_token(page, rows, write, tmp_path):
    opened = tmp_path / "opened"
    browser = f"{sys.executable} -c \"import sys; open('{opened}', 'w').write(sys.argv[1])\" %s"
    command = [*COMMAND, "review", write(rows), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": browser}) as process:
        try:
            token, deadline = address_from(process).partition("=")[2], time.monotonic() + 60
            while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert token not in opened.read_text()
            page.goto(opened.read_text())
            expect(page.locator("#why")).to_contain_text("drawn at random")
            with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
                urllib.request.urlopen(opened.read_text())
            refusal.value.close()
        finally:
            process.kill()
