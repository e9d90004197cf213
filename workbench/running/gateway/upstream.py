"""The model's server, as the gateways of a run reach it. Only here is the real key known."""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import cache
from typing import Self
from urllib.parse import urlsplit

import aiohttp

from workbench.models import prices
from workbench.models.client import CONNECT_SECONDS
from workbench.models.endpoint import VENDOR_URLS, Endpoint, resolve_endpoint
from workbench.models.messages import Reply
from workbench.spec.agents import ProgramAgent

KEY_HEADERS = ("authorization", "x-api-key", "api-key")
# They describe one connection or its encoding, or would send the agent elsewhere.
_NOT_PASSED_ON = {
    *KEY_HEADERS,
    *("host", "connection", "keep-alive", "upgrade", "te", "trailer", "transfer-encoding", "expect", "date", "server"),
    *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"),
    *("cookie", "set-cookie", "location", "alt-svc"),
}


def passable(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}


class Upstream:
    _session: aiohttp.ClientSession

    def __init__(self, agent: ProgramAgent) -> None:
        self._agent, self._url = agent, agent.base_url or ""
        host = urlsplit(self._url).hostname
        self._owner = next((vendor for vendor, url in VENDOR_URLS.items() if urlsplit(url).hostname == host), None)
        self.endpoint = cache(self._endpoint)
        self.endpoint(self._owner or "openai")  # A missing key is refused now.
        self.has_answered = False
        self.key_names = [name for name in (agent.api_key_env, *{"ANTHROPIC_AUTH_TOKEN"} & {*agent.pass_env}) if name]
        """More variables in which the agent may look for its key."""

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def send(
        self, vendor: str, method: str, route: str, query: str, headers: Mapping[str, str], body: bytes
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        endpoint = self.endpoint(vendor)
        url = endpoint.url(f"/v1{route}" if vendor == "anthropic" else route)
        url += ("&" if "?" in url else "?") + query if query else ""
        sent = endpoint.headers | passable(headers)
        return self._session.request(
            method, url, data=body or None, headers=sent, proxy=endpoint.proxy, allow_redirects=False
        )

    async def cost(self, reply: Reply) -> float | None:
        """In a thread, since the published prices are slow to load."""
        return await asyncio.to_thread(prices.cost_of, reply, self._agent.price, self._url)

    def _endpoint(self, vendor: str) -> Endpoint:
        """A vendor gets its own key, whichever API the agent speaks to it."""
        owners_key = f"{self._owner.upper()}_API_KEY" if self._owner not in (None, vendor) and self._owner else None
        return resolve_endpoint(vendor, self._url, self._agent.api_key_env or owners_key)
