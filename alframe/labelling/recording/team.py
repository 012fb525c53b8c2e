"""Who labels which row, and when their answers make a label."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from alframe.labelling.store import OWNER, Response, Store


def assign(labellers: Sequence[str], overlap: float) -> Iterator[tuple[str, ...]]:
    """The one or two labellers of each row in turn. Loads stay level, and every pair gets to overlap.

    >>> ["".join(names) for names in itertools.islice(assign("abc", 0.5), 6)]
    ['a', 'ab', 'c', 'bc', 'a', 'ca']
    """
    count, loads = len(labellers), dict.fromkeys(labellers, 0)
    pairs = itertools.cycle(
        (labellers[first], labellers[(first + gap) % count])
        for gap in range(1, count)
        for first in range(count)
    )
    doubled = 0
    for rows in itertools.count(1):
        twice = count > 1 and doubled + 1 <= rows * overlap + 1e-9
        names = next(pairs) if twice else (min(loads, key=loads.__getitem__),)
        doubled += twice
        loads.update({name: loads[name] + 1 for name in names})
        yield names


class Team:
    """A study's labellers and what each has said. With none named, the owner is the one labeller.

    A row has its label once as many labellers have answered as it was assigned to, and all agree; or once
    the owner has answered.
    """

    def __init__(self, store: Store) -> None:
        settings = store.settings()
        self._store, self._labels = store, dict(store.labels())
        named = settings.labellers
        assignments = assign(named, settings.overlap) if named else itertools.repeat((OWNER,))
        self._assigned = dict(zip(store.asked(), assignments, strict=False))
        self._latest: dict[str, dict[str, Response]] = defaultdict(dict)
        for response in store.responses():
            self._latest[response.id][response.labeller] = response

    def responses(self) -> list[Response]:
        """Each labeller's latest word on each row, in the order of the rows."""
        return [response for name in self._assigned for response in self._latest.get(name, {}).values()]

    def response(self, name: str, labeller: str) -> Response:
        """A labeller's latest word on a row. The owner's label is the one on record."""
        _, _, label, *rest = self._latest.get(name, {}).get(labeller, (name, labeller, ""))
        return Response(name, labeller, self._labels.get(name, "") if labeller == OWNER else label, *rest)

    def votes(self, name: str) -> dict[str, str]:
        """The label that each named labeller gave to a row."""
        said = self._latest.get(name, {})
        return {labeller: said[labeller].label for labeller in said if labeller and said[labeller].label}

    def shared(self) -> dict[str, dict[str, str]]:
        """The votes on each row that has several."""
        answered = filter(self._latest.__contains__, self._assigned)
        return {name: votes for name in answered if len(votes := self.votes(name)) > 1}

    def disputed(self) -> list[str]:
        """The rows on which labellers differ, whether or not the owner has decided them."""
        return [name for name, votes in self.shared().items() if len(set(votes.values())) > 1]

    def awaited(self, labeller: str) -> list[str]:
        """The rows that wait for this labeller's answer."""
        pending = (name for name in self._assigned if name not in self._labels)
        return [name for name in pending if labeller in self._lacking(name)]

    def add(self, responses: Sequence[Response], source: str) -> None:
        """Store responses, and the labels that follow from them."""
        kept, decided = [], {}
        for response in responses:
            name = response.id
            if response.labeller == OWNER:
                if response.label and response.label != self._labels.get(name):
                    decided[name] = self._labels[name] = response.label
            elif name in self._labels and not self.votes(name):  # the owner's label is to stand
                kept.append(self.response(name, OWNER))
                self._latest[name][OWNER] = kept[-1]
            if response.labeller or response.mark or response.note or name in self._latest:
                kept.append(response)
                self._latest[name][response.labeller] = response
        self._store.add_responses(kept, source)
        self._store.add_answers(decided, source)
        self.settle(source)

    def settle(self, source: str) -> None:
        """Label the rows that are agreed, and withdraw the label of any that no longer is."""
        changes = {}
        for name, said in self._latest.items():
            labels = set(self.votes(name).values())
            if not labels or (OWNER in said and said[OWNER].label):
                continue
            agreed = len(labels) == 1 and (name in self._labels or not self._lacking(name))
            if (label := labels.pop() if agreed else "") != self._labels.get(name, ""):
                changes[name] = label
        self._store.add_answers(changes, source)
        self._labels = dict(self._store.labels())

    def _lacking(self, name: str) -> list[str]:
        assigned, votes = self._assigned[name], self.votes(name)
        silent = [labeller for labeller in assigned if labeller not in votes]
        return silent[: max(len(assigned) - len(votes), 0)]
