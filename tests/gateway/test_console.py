"""The console in headless Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from deploy.stack import HOST
from msgspec.structs import replace
from playwright.sync_api import expect

from illocute.events import Change, Revision
from illocute.tagger import Tagger
from tests.gateway.servers import BEARER, CARD, TOKEN, ThreadServer, message
from tests.support.servers import free_port

MARKUP = "<img src=x onerror=document.title=1><b>bold</b>&amp;"
expect.set_options(timeout=30_000)


def test_a_conversation_is_typed_as_two_speakers_and_ended(serve, bundled, page):
    server, requests = serve(bundled), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.url)
    box = page.get_by_label("Message")
    for text, key in [("Hi!", "Shift+Enter"), ("Can you send me the invoice?", "Enter"), ("Thank you!", "Enter")]:
        box.fill(text)
        box.press(key)
    expect(page.locator("#transcript .chip")).to_have_text(["greeting", "request", "thanks"])
    expect(page.locator("#transcript .speaker")).to_have_text(["Ana", "Ana", "Ben"])
    expect(page.locator("#acts .value")).to_have_text(["33%"] * 3)
    topic = [event for event in server.held() if event["type"] == "tag"][-1]["topic"]
    expect(page.locator("#topics")).to_contain_text(", ".join(bundled.topics.top_words(topic["id"], 3)))
    page.get_by_role("button", name="End", exact=True).click()
    expect(page.locator("#transcript .chip.open")).to_have_count(0)
    assert all(url.startswith(server.url) for url in requests)


def test_markup_stays_text_everywhere(server, page):
    page.goto(server.url)
    fields = dict.fromkeys(["speaker", "role", "forwarded_by"], MARKUP)
    server.post(message(f"{MARKUP} my card is {CARD}", MARKUP, **fields))
    for place in (".text", ".speaker", ".notes", "#title h2", ".conversation .name", ".last", ".where"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator(".evidence mark").last).to_have_text("card redacted")
    expect(page.locator("b, img:not(.top img)")).to_have_count(0)
    assert (page.title(), CARD in page.content()) == ("Illocute", False)


def test_a_revision_changes_a_label_even_if_it_overtakes_its_tag(server, model, page):
    first, second = (replace(tag, act="a") for tag in Tagger(model).tag("ok\nno"))

    def revision(seq, index, to):
        return Revision(f"r{seq}", first.conversation_id, first.epoch, seq, [Change(index, "a", to)], 1, False)

    page.goto(server.url)
    server.publish(first)
    expect(page.locator("#transcript .chip.open")).to_have_text(["a"])
    server.publish(revision(2, 0, "b"), revision(4, 1, "d"), revision(3, 1, "c"), second)
    expect(page.locator("#transcript .chip")).to_have_text(["b", "d"])
    expect(page.locator("#transcript .was")).to_have_text(["a", "a"])
    expect(page.locator("#transcript .chip.open")).to_have_text(["d"])
    expect(page.locator("#acts .name")).to_have_text(["b", "d"])


def test_an_alert_leads_to_its_conversation_behind_a_token(serve, page):
    server = serve(token=TOKEN)
    server.post([message(f"my card is {CARD}", "risky"), message("ok", "calm")], headers=BEARER)
    page.goto(server.url)
    for token, heading in [("wrong", "needs its token"), (TOKEN, "refused")]:
        expect(page.locator("dialog[open] h2")).to_contain_text(heading)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    page.locator(".conversation", has_text="calm").click()
    expect(page.locator("#title h2")).to_have_text("calm")
    page.locator(".alert").click()
    expect(page.locator("#transcript .warning")).to_have_text("secret disclosure")


def test_the_page_keeps_what_it_could_not_send_and_follows_a_restarted_server(serve, model, page):
    with ThreadServer(model, port=free_port()) as first:
        page.goto(first.url)
        expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("#status")).to_have_text("Reconnecting")
    page.get_by_label("Message").fill("ok")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Not sent")
    expect(page.get_by_label("Message")).to_have_value("ok")
    serve(port=first.port)
    page.keyboard.press("Enter")
    expect(page.locator("#transcript .text")).to_have_text(["ok"])


def test_the_samples_play(server, page):
    page.goto(server.url)
    page.get_by_role("button", name="Play sample conversations").click()
    expect(page.locator("#transcript .text").first).to_contain_text("parcel")


def test_another_site_can_neither_read_nor_post(server, page, tmp_path):
    attempts = """async (url) => {
        const body = JSON.stringify({conversation_id: "c", text: "ok"});
        await fetch(`${url}/v1/messages`, {method: "POST", mode: "no-cors", body}).catch(() => {});
        return fetch(`${url}/v1/about`).then((answer) => answer.status, () => "unreadable");
    }"""
    with ThreadingHTTPServer((HOST, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        page.goto(f"http://{HOST}:{site.server_port}")
        assert page.evaluate(attempts, server.url) == "unreadable"
        site.shutdown()
    assert page.goto(f"http://rebound.example:{server.port}/v1/about").status == 403
    assert b'{route="/v1/messages",status="403"} 1.0' in server.get("/metrics").body
    assert server.held() == []
