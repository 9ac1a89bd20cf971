"""Who is let in, with a token and without."""

import pytest

from illocute_stream.errors import UsageError
from illocute_stream.gateway.access import check_exposure
from illocute_stream.settings import Settings
from tests.gateway.servers import BEARER, TOKEN, ThreadServer, message

PRIVATE = [
    ("POST", "/v1/messages"),
    ("POST", "/v1/email"),
    ("POST", "/v1/chatwoot"),
    ("GET", "/v1/events"),
    ("GET", "/v1/about"),
    ("GET", "/metrics"),
]


@pytest.fixture(scope="module")
def locked(model):
    with ThreadServer(model, token=TOKEN) as server:
        yield server


def statuses(server, headers):
    return {server.call(method, path, None, headers).status for method, path in PRIVATE}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_only_loopback_may_be_bound_without_a_token(host):
    with pytest.raises(UsageError, match="ILLOCUTE_TOKEN"):
        check_exposure(Settings(host=host))
    check_exposure(Settings(host=host, token=TOKEN))


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080"])
def test_every_name_of_loopback_is_let_in(shared_server, host):
    assert shared_server.post(message(), headers={"Host": host, "Origin": f"http://{host}"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example:8080", "Origin": "http://rebound.example:8080", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.example"},
        {"Host": ""},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_other_sites_rebound_names_and_proxies_are_refused(shared_server, headers):
    assert statuses(shared_server, headers) == {403}


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_with_a_token_nothing_else_will_do(locked, given):
    assert statuses(locked, {"Authorization": given}) == {401}


def test_the_token_opens_any_name_but_not_to_another_site(locked):
    headers = BEARER | {"Host": "illocute.example", "X-Forwarded-For": "192.0.2.1"}
    assert locked.post(message(), headers=headers).status == 200
    assert statuses(locked, BEARER | {"Origin": "http://other.example"}) == {403}


def test_only_a_webhook_may_have_the_token_in_its_url(locked):
    assert locked.post({"event": "contact_created"}, f"/v1/chatwoot?token={TOKEN}").status == 200
    assert locked.post(message(), f"/v1/messages?token={TOKEN}").status == 401


def test_probes_and_the_empty_console_need_no_token(locked):
    assert {locked.get(path).status for path in ("/healthz", "/readyz", "/", "/console/main.js")} == {200}


@pytest.mark.parametrize("path", ["/", "/v1/about", "/nothing"])
def test_every_answer_forbids_embedding_and_outside_content(shared_server, path):
    headers = shared_server.get(path).headers
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    assert (headers["Cross-Origin-Resource-Policy"], headers["Access-Control-Allow-Origin"]) == ("same-origin", None)
