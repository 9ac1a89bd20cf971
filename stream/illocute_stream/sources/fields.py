"""The names that a message's fields go by in tables and JSON."""

from illocute.messages import Message
from illocute.records.fields import CONVERSATION_NAMES, SPEAKER_NAMES, TEXT_NAMES, Fields

_USUAL_NAMES = {
    "conversation_id": CONVERSATION_NAMES,
    "text": TEXT_NAMES,
    "speaker": SPEAKER_NAMES,
    "id": "message_id id msg_id",  # beside the first, a plain `id` counts rows or conversations
    "timestamp": "timestamp created_at sent_at date_time ts created sent date time",
    "role": "role speaker_role sender_type author_type",
}

MESSAGE = Fields("text", **{field: _USUAL_NAMES.get(field, field) for field in Message.__struct_fields__})
