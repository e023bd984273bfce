"""An Opfold app as the tool layer of a server built on the official MCP SDK."""

import asyncio
import logging
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from opfold import App, OperationError, Unconfirmed

Request = ServerRequestContext[Any]

CONFIRM = "confirm"
YES_OR_NO = {"type": "object", "properties": {CONFIRM: {"type": "boolean", "title": "Go ahead"}}, "required": [CONFIRM]}

log = logging.getLogger(__name__)


def failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def can_ask(request: Request) -> bool:
    capabilities = request.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


class ToolLayer:
    def __init__(self, app: App) -> None:
        self.app = app
        # `invoke` runs any operation, so offer only those that are tools.
        self.operations = {each.tool: each for each in app.operations if each.tool}

    async def list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        tools = [types.Tool.model_validate(each.tool_definition()) for each in self.operations.values()]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in self.operations:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
        try:
            if params.request_state == CONFIRM:
                return await self.answered(request, params, (params.input_responses or {}).get(CONFIRM))
            try:
                return await self.run(request, params, confirmed=False)
            except Unconfirmed as stop:
                return await self.ask(request, params, stop.question)
        except OperationError as error:
            return failure(f"{error.message}\nHint: {error.hint}" if error.hint else error.message)
        except Exception as error:
            log.exception("%s failed", params.name)  # its text may hold a secret, so the client gets none of it
            return failure(f"Internal error: {type(error).__name__}.")

    async def ask(
        self, request: Request, params: types.CallToolRequestParams, question: str
    ) -> types.CallToolResult | types.InputRequiredResult:
        if not can_ask(request):
            return failure(f"Not run: this client cannot ask for confirmation. {question}")
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
            # The client asks its user, and then repeats the call with the answer and this state.
            form = types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=question, requested_schema=YES_OR_NO)
            )
            return types.InputRequiredResult(input_requests={CONFIRM: form}, request_state=CONFIRM)
        answer = await request.session.elicit_form(question, YES_OR_NO, related_request_id=request.request_id)
        return await self.answered(request, params, answer)

    async def answered(
        self, request: Request, params: types.CallToolRequestParams, answer: object
    ) -> types.CallToolResult:
        content = answer.content if isinstance(answer, types.ElicitResult) and answer.action == "accept" else None
        if content and content.get(CONFIRM) is True:
            return await self.run(request, params, confirmed=True)
        return failure("The user declined.")

    async def run(self, request: Request, params: types.CallToolRequestParams, confirmed: bool) -> types.CallToolResult:
        operation = self.operations[params.name]
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[Any] = asyncio.Queue()

        def report(*progress: Any) -> None:
            loop.call_soon_threadsafe(reports.put_nowait, progress)  # a sync operation is on another thread

        async def invoke() -> Any:
            try:
                return await self.app.invoke_async(
                    operation.id, params.arguments, surface="mcp", state=request, progress=report, confirmed=confirmed
                )
            except SystemExit as error:  # in a task, it would stop the whole loop
                raise RuntimeError("The operation called sys.exit.") from error
            finally:
                report()

        # In a task of its own: the SDK cancels a handler at every await, which would cut a service's clean-up short.
        call = asyncio.create_task(invoke())
        try:
            while progress := await reports.get():
                if reports.qsize() < 100:  # catch up when the operation is faster than the client
                    await request.session.report_progress(*progress)
        except BaseException:
            call.cancel()
            raise
        return types.CallToolResult.model_validate(operation.tool_result(await call))


def server_for(app: App) -> Server[Any]:
    tools = ToolLayer(app)
    server = Server(app.name, version=app.version, on_list_tools=tools.list_tools, on_call_tool=tools.call_tool)
    # Seals the state to the tool and its arguments, so that an approval is good for no other call.
    server.middleware.append(RequestStateBoundary(RequestStateSecurity.ephemeral(), default_audience=app.name))
    return server


async def serve(app: App) -> None:
    server = server_for(app)
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await app.close_async()


if __name__ == "__main__":
    from tracker.app import app

    asyncio.run(serve(app))
