"""Turn mails into messages, each in its thread's conversation."""

from illocute.messages import Message
from illocute_stream.sources.mail.letters import Letter, read_letter
from illocute_stream.sources.mail.threads import Threads


class MailReader:
    """Reads mails one at a time, and remembers the threads of the latest. It is not safe to share between threads.

    >>> raw = b"From: Ada <ada@example.com>\\nIn-Reply-To: <1@example.com>\\n\\n> Is it ready?\\nNot yet."
    >>> [message] = MailReader().messages(raw)
    >>> message.conversation_id, message.speaker, message.text, message.context
    ('1@example.com', 'ada@example.com', 'Not yet.', ('Is it ready?',))
    """

    def __init__(self) -> None:
        self._threads = Threads()

    def messages(self, raw: bytes) -> list[Message]:
        """Return the sender's message, then one for each mail that they forward.

        Raises:
            InvalidMessageError: with the cause, and none of the mail's content.
        """
        return self.messages_of(read_letter(raw))

    def expect(self, letter: Letter) -> None:
        """Learn how a mail ties its thread together, before its turn comes."""
        self._threads.link(letter.lineage)

    def messages_of(self, letter: Letter) -> list[Message]:
        conversation, messages = self._threads.begin(letter.lineage), []
        # A subject that comes back on a forward is scanned as its author's, not first as nobody's.
        headlines = {voice.subject.words for voice in letter.voices if voice.headline}
        for number, voice in enumerate(letter.voices):
            suffix = f"#{number}" if number else ""
            text, context, subject = voice.text, voice.context, voice.subject.words
            if voice.headline and self._threads.introduces(conversation, subject, letter.lineage[-1] + suffix):
                text = text if text.startswith(voice.headline) else f"{voice.headline}\n\n{text}".strip()
            elif subject and subject not in headlines:
                context = [subject, *context]
            messages.append(
                Message(
                    conversation,
                    text,
                    voice.speaker,
                    id=letter.id and letter.id + suffix,
                    timestamp=letter.sent_at,
                    forwarded_by=voice.forwarded_by,
                    context=tuple(context),
                )
            )
        return messages
