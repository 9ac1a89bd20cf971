from illocute.topics.fitting import MIN_CONVERSATIONS
from tests.support.waiting import wait_for


def test_the_embedded_server_learns_topics_from_what_it_tags(serve):
    server = serve(learn_seconds=0.05)
    bees = [{"conversation_id": number, "text": "varroa beehive"} for number in range(MIN_CONVERSATIONS)]
    assert [tag["topic"] for tag in server.post(bees).of_type("tag")] == [None] * len(bees)
    wait_for(lambda: b"varroa" in server.get("/v1/about").body, "a topic with the new words")
    [tag] = server.post(bees[0]).of_type("tag")
    assert tag["topic"]["version"] == 1
    assert b"varroa" in server.get("/metrics").body
