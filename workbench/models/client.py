"""Asks a model. It speaks HTTP itself, as the vendors' SDKs cost too much to import and to call."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Self

from workbench.models import anthropic_messages, diagnosis, openai_chat, prices, wire
from workbench.models.diagnosis import Fault
from workbench.models.endpoint import resolve_endpoint
from workbench.models.failures import ModelError, ReportedFailure, UnreadableTraffic
from workbench.models.messages import Assistant, Conversation, Message, Reply, ToolSchema
from workbench.models.retrying import Pacer, asked_wait, backoff
from workbench.models.secrets import redact
from workbench.models.traffic import ResponseReader
from workbench.models.wire import Json, ToolNames
from workbench.spec.agents import ModelAgent

if TYPE_CHECKING:
    from aiohttp import ClientSession

ANTHROPIC_MAX_TOKENS = 4096  # That API has no default.
CONNECT_SECONDS = 15


class ModelClient:
    """One agent's connection to its model, shared by all the trials of a run."""

    _session: "ClientSession"

    def __init__(self, agent: ModelAgent, pacer: Pacer | None = None) -> None:
        self.agent = agent
        self.endpoint = resolve_endpoint(agent.api, agent.base_url, agent.api_key_env, agent.headers)
        self._pacer = pacer or Pacer()
        self._url = self.endpoint.url("/v1/messages" if agent.api == "anthropic" else "/chat/completions")
        # OpenAI's newer models refuse max_tokens, and many compatible servers know no other name.
        self._limit_key = "max_completion_tokens" if self.endpoint.is_vendor else "max_tokens"
        self._has_answered = False

    async def __aenter__(self) -> Self:
        import aiohttp

        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=self.endpoint.headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self.agent.request_seconds, sock_connect=CONNECT_SECONDS),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def load_prices(self) -> None:
        """Otherwise the first reply waits for them."""
        if not self.agent.price:
            prices.find_model(self.agent.model, self.endpoint.base_url)

    async def ask(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema],
        on_retry: Callable[[int, str, float], None] | None = None,
    ) -> Reply:
        """The model's next turn. `on_retry` gets the number of the attempt that failed, why, and the wait."""
        names = wire.tool_names(tuple(tool.name for tool in tools))
        dialect = anthropic_messages if self.agent.api == "anthropic" else openai_chat
        conversation = dialect.write_request(Conversation(system, tuple(messages), tuple(tools)), names)
        for attempt in count(1):
            await self._pacer.ready()
            outcome = await self._attempt(conversation)
            if isinstance(outcome, Reply):
                break
            wait = backoff(attempt) if outcome.wait is None else outcome.wait
            if outcome.rate_limit:
                self._pacer.hold_all(wait)
            if not outcome.passing or attempt > self.agent.retries:
                raise self._error(outcome, attempt)
            if on_retry:
                on_retry(attempt, redact(outcome.reason, self.endpoint.secrets), wait)
            if not outcome.rate_limit:
                await self._pacer.sleep(wait)
        assert isinstance(outcome, Reply)
        cost = prices.cost_of(outcome, self.agent.price, self.endpoint.base_url)
        return replace(outcome, message=_as_offered(outcome.message, names, messages), cost=cost)

    def _body(self, conversation: Json) -> Json:
        agent = self.agent
        settings = wire.given(temperature=agent.temperature, top_p=agent.top_p)
        if agent.api == "anthropic":
            settings |= wire.given(max_tokens=agent.max_tokens or ANTHROPIC_MAX_TOKENS, stop_sequences=agent.stop)
        else:
            settings |= wire.given(seed=agent.seed, stop=agent.stop, **{self._limit_key: agent.max_tokens})
        return {"model": agent.model, **conversation, **settings, **agent.extra_body}

    async def _attempt(self, conversation: Json) -> Reply | Fault:
        import aiohttp

        endpoint, limit_key, body = self.endpoint, self._limit_key, self._body(conversation)
        reader = ResponseReader(self.agent.api, body)
        try:
            data = wire.encode(body)
        except (ValueError, TypeError) as error:
            return Fault(f"The request is not JSON: {error}", "Mend the agent's extra_body or the tools' parameters.")
        try:
            async with self._session.post(self._url, data=data, proxy=endpoint.proxy, allow_redirects=False) as answer:
                async for chunk in answer.content.iter_any():
                    reader.feed(chunk)
            if 200 <= answer.status < 300:
                reply = reader.reply()
                self._has_answered = True
                return reply
        except (aiohttp.ClientError, TimeoutError) as error:
            return diagnosis.of_connection(error, endpoint, self.agent.request_seconds, self._has_answered)
        except UnreadableTraffic as error:
            reason = f"{endpoint.shown} gave no usable reply: {diagnosis.quoted(str(error), endpoint)}"
            if self._has_answered or isinstance(error, ReportedFailure):
                return Fault(reason, passing=True)
            return Fault(reason, diagnosis.url_fix(endpoint))
        named = answer.status == 400 and b"max_completion_tokens" in reader.body and b"nsupported" in reader.body
        if named and limit_key == "max_tokens" and self.agent.max_tokens and self.agent.api == "openai":
            self._limit_key = "max_completion_tokens"  # One of OpenAI's models, behind another host.
            return await self._attempt(conversation)
        wait = asked_wait(answer.headers, time.time())
        return diagnosis.of_status(answer.status, bytes(reader.body), wait, endpoint, self.agent.model)

    def _error(self, fault: Fault, attempts: int) -> ModelError:
        tried = f" ({attempts} attempts)" if attempts > 1 else ""
        message = f"{fault.reason.rstrip('.')}{tried}. {fault.fix}".rstrip()
        return ModelError(redact(message, self.endpoint.secrets), setup=bool(fault.fix))


def _as_offered(message: Assistant, names: ToolNames, history: Sequence[Message]) -> Assistant:
    """The turn with its tools' true names, and with call ids that the conversation has not used."""
    if not message.calls:
        return message
    taken = {call.id for turn in history if isinstance(turn, Assistant) for call in turn.calls}
    calls = (replace(call, tool=names.true(call.tool)) for call in message.calls)
    return replace(message, calls=wire.with_own_ids(calls, taken))
