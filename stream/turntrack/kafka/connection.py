"""How every command reaches Kafka. Secrets come from the environment alone, so that no process list shows them."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from turntrack.core.errors import TurntrackError, explain

log = logging.getLogger(__name__)


class Connection(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TURNTRACK_", env_ignore_empty=True)

    broker: str
    prefix: str = "dialogue"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ssl_ca: FilePath | None = None
    ssl_cert: FilePath | None = None
    ssl_key: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    partitions: int = Field(8, ge=1)
    replication: int = Field(-1, ge=-1, description="-1 takes the broker's default")
    session_timeout: float = Field(10, ge=1, le=300)
    delivery_timeout: float = Field(120, ge=1)

    @classmethod
    def to(cls, broker: str, prefix: str, **settings: Any) -> Self:
        try:
            return cls(broker=broker, prefix=prefix, **{k: v for k, v in settings.items() if v is not None})
        except ValidationError as error:
            raise TurntrackError(f"a Kafka setting is wrong: {explain(error)}") from None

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
        # Settings that would be ignored mean that the user believes in a protection which is not there.
        sasl = self.security_protocol.startswith("SASL")
        if bool(self.sasl_username) != sasl or bool(self.sasl_password) != sasl:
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
        return {
            "bootstrap_servers": self.servers,
            "client_id": "turntrack",
            "security_protocol": self.security_protocol,
            "ssl_context": self._tls() if self.security_protocol.endswith("SSL") else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password and self.sasl_password.get_secret_value(),
        }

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
        # Without idempotence a retry could reorder a call's turns.
        return AIOKafkaProducer(**self.client_options(), enable_idempotence=True, max_batch_size=512 * 1024)

    def consumer(self, **options: Any) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **self.client_options(),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=200,
            **options,
        )

    async def reach(self, patient: bool) -> None:
        """Return once a broker answers. A service is `patient` with one that is not up yet."""
        while not await self._is_listening():
            if not patient:
                raise TurntrackError(f"no broker listens at {self.broker}: check --broker, and that Kafka is running")
            log.warning("waiting for a broker at %s", self.broker)
            await asyncio.sleep(1)
        for attempts_left in range(10 if patient else 1, -1, -1):  # a starting broker listens before it answers
            try:
                async with asyncio.timeout(15), started(self.consumer()):
                    return
            except (KafkaError, OSError) as error:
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


async def read_to_end(consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> AsyncIterator[list[Any]]:
    """Batches of records up to the given offsets.

    It follows the consumer's position, since the last offsets may hold no record: compaction or a transaction's
    marker can have them.
    """
    while unread := [partition for partition, end in ends.items() if await consumer.position(partition) < end]:
        for records in (await consumer.getmany(*unread, timeout_ms=200)).values():
            yield records
