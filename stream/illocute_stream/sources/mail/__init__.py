"""Email: single mails, mbox files and Maildir folders."""

from illocute_stream.sources.mail.boxes import read_maildir, read_mbox
from illocute_stream.sources.mail.mime import MAX_MAIL_BYTES
from illocute_stream.sources.mail.reader import MailReader

__all__ = ["MAX_MAIL_BYTES", "MailReader", "read_maildir", "read_mbox"]
