"""How every command reaches Kafka. Secrets come from the environment alone, so that no process list shows them."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError
from pydantic import Field, FilePath, HttpUrl, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from turntrack.core.errors import TurntrackError, explain
from turntrack.kafka.client.aiokafka_internals import (
    ENVELOPE_BYTES,
    capping_requests,
    notice_refused_tokens,
    outlasting_outages,
    read_any_batch,
)
from turntrack.kafka.client.oauth import ClientCredentials, NoToken, OwnProvider, Tokens

log = logging.getLogger(__name__)
METADATA_SECONDS = 5  # after which added partitions are noticed
_IDLE_SECONDS = 180  # Event Hubs drops an idle connection, without a word, after 240
_BATCH_BYTES = 512 * 1024
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_Result = TypeVar("_Result")


class Connection(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TURNTRACK_", env_ignore_empty=True)

    broker: str
    prefix: str = "dialogue"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ssl_ca: FilePath | None = None
    ssl_cert: FilePath | None = None
    ssl_key: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    oauth_token_url: HttpUrl | None = None
    oauth_client_id: str | None = None
    oauth_client_secret: SecretStr | None = None
    oauth_scope: str | None = None
    oauth_provider: str | None = None
    oauth_extensions: dict[str, str] = {}
    partitions: int = Field(8, ge=1)
    replication: int = Field(-1, ge=-1, description="-1 takes the broker's default")
    session_timeout: float = Field(10, ge=1, le=300)
    request_timeout: float = Field(5, ge=1, le=300)
    delivery_timeout: float = Field(120, ge=1)
    max_request_bytes: int = Field(1_000_000, ge=16 * 1024)

    @classmethod
    def to(cls, broker: str, prefix: str, **settings: Any) -> Self:
        try:
            return cls(broker=broker, prefix=prefix, **{k: v for k, v in settings.items() if v is not None})
        except ValidationError as error:
            raise TurntrackError(f"a Kafka setting is wrong: {explain(error)}") from None
        except SettingsError:
            raise TurntrackError("a Kafka setting is wrong: TURNTRACK_OAUTH_EXTENSIONS must be a JSON object") from None

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _in_any_case(cls, value: str) -> str:
        return value.upper()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for server in self.servers:
            if not (match := re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", server)) or int(match[1]) > 65535:
                raise ValueError("the broker must be HOST:PORT, or several with commas between")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise ValueError("the prefix may hold only letters, digits, dots, hyphens and underscores")
        return self

    @model_validator(mode="after")
    def _uses_its_credentials(self) -> Self:
        """Settings that would be ignored mean that the user believes in a protection which is not there."""
        sasl = self.security_protocol.startswith("SASL")
        by_token = sasl and self.sasl_mechanism == "OAUTHBEARER"
        client = (self.oauth_token_url, self.oauth_client_id, self.oauth_client_secret)
        if not by_token and any((*client, self.oauth_scope, self.oauth_provider, self.oauth_extensions)):
            raise ValueError("OAuth settings need a SASL security protocol and TURNTRACK_SASL_MECHANISM=OAUTHBEARER")
        if by_token and (any((*client, self.oauth_scope)) if self.oauth_provider else not all(client)):
            raise ValueError(
                "OAUTHBEARER needs either TURNTRACK_OAUTH_PROVIDER, "
                "or TURNTRACK_OAUTH_TOKEN_URL with TURNTRACK_OAUTH_CLIENT_ID and TURNTRACK_OAUTH_CLIENT_SECRET"
            )
        if (url := self.oauth_token_url) and url.scheme != "https" and url.host not in _LOOPBACK:
            raise ValueError("TURNTRACK_OAUTH_TOKEN_URL must use https, since the secret is sent to it")
        if by_token and (self.sasl_username or self.sasl_password):
            raise ValueError("OAUTHBEARER takes no TURNTRACK_SASL_USERNAME or TURNTRACK_SASL_PASSWORD")
        if not by_token and (bool(self.sasl_username) != sasl or bool(self.sasl_password) != sasl):
            raise ValueError(
                "a SASL security protocol, TURNTRACK_SASL_USERNAME and TURNTRACK_SASL_PASSWORD go together"
            )
        if (self.ssl_ca or self.ssl_cert or self.ssl_key) and not self.security_protocol.endswith("SSL"):
            raise ValueError("certificates need TURNTRACK_SECURITY_PROTOCOL=SSL or SASL_SSL")
        return self

    @property
    def servers(self) -> list[str]:
        return [server.strip().removeprefix("kafka://") for server in self.broker.split(",")]

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    @property
    def changelog(self) -> str:
        return f"{self.prefix}-sessions-changelog"

    def client_options(self) -> dict[str, Any]:
        """Arguments that suit any aiokafka client."""
        notice_refused_tokens()
        return {
            "bootstrap_servers": self.servers,
            "client_id": "turntrack",
            "security_protocol": self.security_protocol,
            "ssl_context": self._tls() if self.security_protocol.endswith("SSL") else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password and self.sasl_password.get_secret_value(),
            "sasl_oauth_token_provider": self._tokens,
            "request_timeout_ms": int(1000 * self.request_timeout),
            "metadata_max_age_ms": 1000 * METADATA_SECONDS,
            "connections_max_idle_ms": 1000 * _IDLE_SECONDS,
        }

    @cached_property
    def _tokens(self) -> Tokens | None:
        if self.oauth_provider:
            return OwnProvider(self.oauth_provider, self.oauth_extensions)
        if self.oauth_token_url and self.oauth_client_id and self.oauth_client_secret:
            url, secret = str(self.oauth_token_url), self.oauth_client_secret.get_secret_value()
            return ClientCredentials(url, self.oauth_client_id, secret, self.oauth_scope, self.oauth_extensions)
        return None

    def _tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ssl_ca)
            if self.ssl_cert:
                password = self.ssl_key_password.get_secret_value() if self.ssl_key_password else ""
                context.load_cert_chain(self.ssl_cert, self.ssl_key, password)
        except ssl.SSLError as error:
            raise TurntrackError(f"cannot load the TLS certificate, key or authority, as PEM files: {error}") from None
        return context

    def producer(self) -> AIOKafkaProducer:
        batch_bytes = min(_BATCH_BYTES, self.max_request_bytes - ENVELOPE_BYTES)
        # Without idempotence a retry could reorder a call's turns.
        producer = AIOKafkaProducer(**self.client_options(), enable_idempotence=True, max_batch_size=batch_bytes)
        return capping_requests(outlasting_outages(producer), self.max_request_bytes)

    def consumer(self, **options: Any) -> AIOKafkaConsumer:
        read_any_batch()
        defaults = {
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "fetch_max_wait_ms": 200,
            "fetch_max_bytes": 8 << 20,  # which must arrive within the request timeout
        }
        return AIOKafkaConsumer(**self.client_options(), **defaults | options)

    async def reach(self, patient: bool) -> None:
        """Return once a broker answers. A service is `patient` with one that is not up yet."""
        while not await self._is_listening():
            if not patient:
                raise TurntrackError(f"no broker listens at {self.broker}: check --broker, and that Kafka is running")
            log.warning("waiting for a broker at %s", self.broker)
            await asyncio.sleep(1)
        for attempts_left in range(10 if patient else 1, -1, -1):  # a starting broker listens before it answers
            try:
                if self._tokens:  # a client would hide why it has none
                    await self._tokens.token()
                async with asyncio.timeout(15), started(self.consumer()):
                    return
            except (KafkaError, OSError) as error:
                if not attempts_left and isinstance(error, NoToken):
                    raise TurntrackError(error.args[0]) from None
                if not attempts_left:
                    raise TurntrackError(
                        f"the broker at {self.broker} refused a {self.security_protocol} connection "
                        f"({type(error).__name__}): check the protocol, certificates and credentials"
                    ) from None
                await asyncio.sleep(1)

    async def _is_listening(self) -> bool:
        for server in self.servers:
            host, _, port = server.rpartition(":")
            try:
                _, writer = await asyncio.wait_for(asyncio.open_connection(host.strip("[]"), int(port)), 5)
            except OSError:
                continue
            writer.close()
            return True
        return False


@asynccontextmanager
async def started(client: Any) -> AsyncIterator[Any]:
    """Unlike aiokafka's own context, this also closes a client that fails to start."""
    try:
        await client.start()
        await asyncio.sleep(0)  # aiokafka cannot stop tasks that have not begun
        yield client
    finally:
        await (client.stop() if hasattr(client, "stop") else client.close())


async def retrying(request: Callable[[], Awaitable[_Result]]) -> _Result:
    """Try until a broker answers. A worker's watchdog ends a wait that is too long."""
    while True:
        try:
            return await request()
        except (KafkaError, TimeoutError) as error:
            if not (isinstance(error, KafkaTimeoutError | TimeoutError) or error.retriable):
                raise
        await asyncio.sleep(0.2)


async def assign_added_partitions(consumer: AIOKafkaConsumer) -> None:
    """Have a consumer outside any group also read, from their start, the partitions that its topics have gained."""
    assigned = consumer.assignment()
    topics = {place.topic for place in assigned}
    present = {TopicPartition(topic, p) for topic in topics for p in consumer.partitions_for_topic(topic) or ()}
    if present - assigned:
        positions = {place: await consumer.position(place) for place in assigned}
        consumer.assign(present | assigned)
        for place, position in positions.items():
            consumer.seek(place, position)


def time_of(record: Any) -> int:
    """A Kafka record's timestamp in milliseconds, or 0 if its producer gave it none, which Kafka writes as -1."""
    return max(record.timestamp or 0, 0)


async def read_to_end(consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> AsyncIterator[list[Any]]:
    """Batches of records up to the given offsets.

    It follows the consumer's position, since the last offsets may hold no record: compaction or a transaction's
    marker can have them.
    """
    while unread := [partition for partition, end in ends.items() if await consumer.position(partition) < end]:
        for records in (await consumer.getmany(*unread, timeout_ms=200)).values():
            yield records
