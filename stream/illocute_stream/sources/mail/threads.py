"""Group mails into threads, in bounded memory."""

from collections import OrderedDict
from collections.abc import Sequence

MAX_REMEMBERED = 100_000


class Threads:
    """A union-find forest over message ids, which forgets those that were used longest ago."""

    def __init__(self, capacity: int = MAX_REMEMBERED) -> None:
        self._capacity = capacity
        # An id that points to itself names a conversation that has begun, and so can never be renamed.
        self._parents: OrderedDict[str, str] = OrderedDict()
        self._subjects: OrderedDict[int, int] = OrderedDict()

    def link(self, lineage: Sequence[str]) -> str:
        """Record that a mail and its ancestors, given oldest first, are one thread, and return its root."""
        roots = list(map(self._root, lineage))
        chosen = next((root for root in roots if root in self._parents), roots[0])
        for root in roots:
            if root != chosen and root not in self._parents:
                self._parents[root] = chosen
        while len(self._parents) > self._capacity:
            self._parents.popitem(last=False)
        return chosen

    def begin(self, lineage: Sequence[str]) -> str:
        """Return the conversation of a mail, and fix its name."""
        root = self.link(lineage)
        self._parents[root] = root
        return root

    def introduces(self, conversation: str, subject: str, mail: str) -> bool:
        """Whether this mail was the first of its thread with this subject. A redelivery gets the same answer."""
        first = self._subjects.setdefault(hash((conversation, subject.casefold())), hash(mail))
        if len(self._subjects) > self._capacity:
            self._subjects.popitem(last=False)
        return first == hash(mail)

    def _root(self, node: str) -> str:
        path = []
        while (parent := self._parents.get(node, node)) != node:
            path.append(node)
            node = parent
        for visited in [*path, node] if node in self._parents else path:
            self._parents[visited] = node
            self._parents.move_to_end(visited)
        return node
