import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from turntrack.runtime.origins import names_loopback, refuse_other_origins


def request(**headers):
    return make_mocked_request("POST", "/", headers)


def test_only_this_machines_names_are_loopback():
    ours = ["127.0.0.1:8600", "LOCALHOST", "[::1]:8600"]
    others = ["example.org", "127.0.0.1.example.org:8600", "localhost:port"]
    assert [host for host in ours + others if names_loopback(request(Host=host))] == ours


@pytest.mark.parametrize("origin", ["http://example.org", "http://127.0.0.1:8601", "http://127.0.0.1", "null", ""])
def test_another_origin_is_refused_and_our_own_or_none_is_not(origin):
    refuse_other_origins(request(Host="127.0.0.1:8600"))
    refuse_other_origins(request(Host="127.0.0.1:8600", Origin="http://127.0.0.1:8600"))
    with pytest.raises(web.HTTPForbidden):
        refuse_other_origins(request(Host="127.0.0.1:8600", Origin=origin))
