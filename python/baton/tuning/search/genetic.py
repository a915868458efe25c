"""A genetic search, in which a config's genes are its choices."""

from collections.abc import Iterator
from typing import Any

from baton.errors import OptionError
from baton.tuning.search.tuner import Search

# After this many children that were all tried before, the population has nothing new to give.
_MOST_ATTEMPTS = 256


class GATuner(Search):
    """The first `pop_size` configs are random. Later ones are bred from the latest `pop_size` and
    the best `elite_num`, with parents drawn by their speed."""

    def __init__(
        self,
        task: Any,
        pop_size: int = 100,
        elite_num: int = 3,
        mutation_prob: float = 0.1,
        *,
        seed: int | None = None,
    ) -> None:
        if not 0 <= elite_num <= pop_size or pop_size < 1 or not 0 <= mutation_prob <= 1:
            raise OptionError(
                "elite_num must not exceed pop_size, and mutation_prob must be 0 to 1"
            )
        super().__init__(task, seed)
        self.pop_size, self.elite_num, self.mutation_prob = pop_size, elite_num, mutation_prob

    def proposals(self) -> Iterator[int]:
        yield self.task.default_index
        latest = [index for index in list(self.scores)[-self.pop_size :] if self.scores[index]]
        population = [*self.best_points(self.elite_num), *latest]
        if len(self.scores) >= self.pop_size and population:
            weights = [self.scores[index] for index in population]
            for _ in range(_MOST_ATTEMPTS):
                yield self._child(*self.random.choices(population, weights, k=2))
        yield from self.at_random()

    def _child(self, mother: int, father: int) -> int:
        genes = zip(*map(self.space.point2knob, (mother, father)), self.space.dims, strict=True)
        return self.space.knob2point(
            [self._mutated(self.random.choice((a, b)), count) for a, b, count in genes]
        )

    def _mutated(self, choice: int, count: int) -> int:
        """Neighbouring choices tend to be alike, so a short step is likelier than a long one."""
        if self.random.random() >= self.mutation_prob:
            return choice
        step = int(count ** self.random.random())
        return min(max(choice + self.random.choice((-step, step)), 0), count - 1)
