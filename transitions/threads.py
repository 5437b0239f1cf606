"""Several cores on one video. Decoding, scaling, flow, the network and encoding all run outside Python's lock."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Threads:
    """With a `count` of 1 there are none, and the caller does each piece of work at once."""

    def __init__(self, count: int = 1) -> None:
        self.count, self._pool = count, ThreadPoolExecutor(count) if count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def submit[Argument, Result](self, work: Callable[[Argument], Result], argument: Argument) -> Future[Result]:
        if self._pool:
            return self._pool.submit(work, argument)
        done: Future[Result] = Future()
        done.set_result(work(argument))
        return done

    def map[Argument, Result](
        self, work: Callable[[Argument], Result], arguments: Iterable[Argument]
    ) -> Generator[Result]:
        """In order, and only as far ahead as keeps every thread busy."""
        ahead: deque[Future[Result]] = deque()
        try:
            for argument in arguments:
                ahead.append(self.submit(work, argument))
                if len(ahead) > self.count:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            for unwanted in ahead:
                unwanted.cancel()


ONE_THREAD = Threads()
