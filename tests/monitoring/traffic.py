import random

from tests.support.models import WORDS


def eventful_traffic(messages=300):
    """Gives the tiny model's every act and topic, revisions and an alert."""
    chance = random.Random(0)
    chatter = [
        {"conversation_id": f"c{number % 10}", "id": number, "text": " ".join(chance.sample(WORDS, 2))}
        for number in range(messages)
    ]
    return [*chatter, {"conversation_id": "leak", "text": "my card number is 4111 1111 1111 1111"}]
