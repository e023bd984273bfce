"""`GET /healthz`: whether to send this server more work. Anybody may ask, so the answer says nothing else."""

import asyncio

from opfold.calls.job import Job
from opfold.mcp import hooks
from opfold.mcp.http.traffic import Traffic
from opfold.mcp.server import Server

PATH = "/healthz"


class Health:
    def __init__(self, server: Server, traffic: Traffic) -> None:
        self._server = server
        self._traffic = traffic
        self._was_asked = False
        self._checking: asyncio.Task[bool] | None = None
        self._last_job: Job | None = None

    @property
    def has_functions(self) -> bool:
        return bool(hooks.ids_of(self._server, "health"))

    @property
    def is_watched(self) -> bool:
        return self._was_asked or self.has_functions

    async def answer(self) -> tuple[int, bytes]:
        self._was_asked = True
        is_healthy = not self._traffic.is_stopping and await self._shared_check() and not self._traffic.is_stopping
        return (200, b'{"status":"ok"}') if is_healthy else (503, b'{"status":"unavailable"}')

    async def _shared_check(self) -> bool:
        """However many ask at once, the functions run once."""
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check())
        return await asyncio.shield(self._checking)

    async def _check(self) -> bool:
        if self._last_job is not None and not self._last_job.is_over:
            return False  # it has timed out and is still stuck; another would only take one more thread
        try:
            ids = hooks.health_checks(self._server)
        except (Exception, SystemExit) as error:
            return hooks.is_healthy("health:of the lazy includes", error)
        for id in ids:
            try:
                job = self._last_job = hooks.job_for(self._server, id)
                is_healthy = hooks.is_healthy(id, await hooks.run_served(job, "opfold-health"))
            except (Exception, SystemExit) as error:  # in a task, an exit would end the server
                is_healthy = hooks.is_healthy(id, error)
            if not is_healthy:
                return False
        return True
