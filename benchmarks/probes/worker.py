"""worker.py JOB: answer each line on stdin with one figure of a function call. A wrong result ends the process."""

import asyncio
import gc
import importlib
import inspect
import io
import json
import os
import sys
import tracemalloc
from time import perf_counter


class Job:
    def __init__(self, function, argument, prints, returns):
        self.function, self.argument, self.prints, self.returns = function, argument, prints, returns
        self.loop = asyncio.new_event_loop() if inspect.iscoroutinefunction(function) else None
        self.time(10)
        self.count = max(10, int(0.005 / self.time(10)))

    def check(self, values):
        """A command succeeds with 0 or None, so any false value counts as None."""
        printed = sys.stdout.getvalue()
        if printed != self.prints * len(values) or any((value or None) != self.returns for value in values):
            sys.exit(f"wrong result: printed {printed[:60]!r} and returned {values[:3]!r}")

    def time(self, count=0):
        function, arguments = self.function, [self.argument] * (count or self.count)

        async def awaited():
            return [await function(argument) for argument in arguments]

        sys.stdout = io.StringIO()
        start = perf_counter()
        values = self.loop.run_until_complete(awaited()) if self.loop else list(map(function, arguments))
        elapsed = perf_counter() - start
        self.check(values)
        return elapsed / len(values)

    def peak(self):
        sys.stdout = io.StringIO()
        tracemalloc.start()
        value = self.function(self.argument)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        self.check([value])
        return peak

    def growth(self):
        tracemalloc.start()
        sizes = []
        for batches in (1, 100):  # the first fills caches
            for _ in range(batches):
                self.time(1000)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        return sizes[1] - sizes[0]


if __name__ == "__main__":
    sys.path[0], module, function, figure, *case = json.loads(sys.argv[1])
    job = Job(getattr(importlib.import_module(module), function), *case)
    for _ in sys.stdin:
        os.write(1, b"%r\n" % getattr(job, figure)())
