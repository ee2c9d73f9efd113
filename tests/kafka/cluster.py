"""A real broker, and real worker processes on it."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
import uuid
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import confluent_kafka
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from deploy.local_kafka import Broker, free_port, jars
from tests.processes import start
from tests.support import COMMAND, plain, values, wait_until
from turntrack import Tracker

PASSWORD = "correct-horse"
OUTPUTS = ("topics", "states", "sessions", "alerts")
PARTITIONS = 4
RULES = """
[[rule]]
name = "loop"
when = "loop"
state = "*"

[[rule]]
name = "more help"
when = "missed"
phrases = ["anything else"]
"""


class Cluster:
    """One running broker, with a listener for each kind of security.

    The users `limited` and `reader` have only the rights granted, and no test lets `reader` write.
    All of pytest's processes share it, so a test that stops a broker takes `own_pipeline`.
    """

    def __init__(self, folder):
        self.folder = folder
        for name in ("broker", "client", "stranger"):  # each signs itself
            command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1"
            options = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
            subprocess.run(command.split() + options, cwd=folder, check=True, capture_output=True)
        (folder / "broker.pem").write_text((folder / "broker.key").read_text() + (folder / "broker.crt").read_text())
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in ("TLS", "MUTUAL", "SASL", "CLEAR")}
        protocols = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL,CLEAR:SASL_PLAINTEXT"
        settings = {
            "listener.security.protocol.map": protocols,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": folder / "client.crt",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "connections.max.reauth.ms": 3600_000,  # with any limit, a connection also ends with its token
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:tracker;User:CN=client",
            "create.topic.policy.class.name": "ManagedPolicy",
            "log.cleaner.backoff.ms": 200,
        }
        policy = Path(__file__).with_name("ManagedPolicy.java")
        subprocess.run(["javac", "-proc:none", "-cp", jars() / "*", "-d", folder / "classes", policy], check=True)
        login = "org.apache.kafka.common.security.{}LoginModule required{};"
        for listener in ("sasl", "clear"):
            key = f"listener.name.{listener}.{{}}.sasl.jaas.config"
            passwords = "".join(f' user_{name}="{PASSWORD}"' for name in ("tracker", "limited", "reader"))
            settings[key.format("plain")] = login.format("plain.Plain", passwords)
            unsigned = ' unsecuredLoginStringClaim_sub="broker"'  # it checks a token's claims, and no signature
            settings[key.format("oauthbearer")] = login.format("oauthbearer.OAuthBearer", unsigned)
            settings |= {key.format(f"scram-sha-{bits}"): login.format("scram.Scram", "") for bits in (256, 512)}
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name=tracker,password={PASSWORD}]" for bits in (256, 512)]
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        broker = Broker(folder, listeners=listeners, settings=settings, format_options=users)
        self._pid, self.broker = broker.start(), SimpleNamespace(address=broker.address)
        self.options = {"bootstrap.servers": self.broker.address, "log_level": 0}

    def kill(self):
        os.kill(self._pid, signal.SIGKILL)


class Service:
    def __init__(self, command, port, log, env):
        self.port, self.log_file = port, log
        with log.open("w") as output:
            self.process = start(command, output, output, os.environ | env)

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def ready(self, path="/ready"):
        wait_until(lambda: self.process.poll() is not None or self.get(path)[0] == 200)
        assert self.process.poll() is None, self.log
        return self

    def metric(self, name):
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


class Pipeline:
    """One prefix. Its clients are librdkafka's, so that they share no fault with the worker's."""

    def __init__(self, cluster, folder, full, name="t"):
        self.cluster, self.folder, self.full = cluster, folder, full
        self.prefix, self.services, self.sent = f"{name}{uuid.uuid4().hex[:8]}", [], []
        self.changelog, self.input = f"{self.prefix}-sessions-changelog", f"{self.prefix}.utterances"
        self.rules = folder / "rules.toml"
        self.rules.write_text(RULES)
        self.admin = AdminClient(cluster.options)
        self.arguments = ["--broker", cluster.broker.address, "--prefix", self.prefix]
        self._readers, self._records = {}, {}

    def create(self, topic=None, partitions=PARTITIONS, **config):
        topic = topic or self.input
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_until(lambda: topic in self.admin.list_topics().topics)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: topic not in self.admin.list_topics().topics)

    def settings_of(self, topic):
        resource = ConfigResource("topic", topic)
        found = self.admin.describe_configs([resource])[resource].result()
        return {name: entry.value for name, entry in found.items() if entry.source == 1}  # the topic's own

    def compact_eagerly(self):
        eager = {"min.cleanable.dirty.ratio": 0, "delete.retention.ms": 0, "max.compaction.lag.ms": 100}
        self.configure(self.changelog, eager | {"segment.ms": 100})

    def configure(self, topic, settings):
        entries = [ConfigEntry(k, str(v), incremental_operation=AlterConfigOpType.SET) for k, v in settings.items()]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def start(self, name, *options, port=None, env=None, command=COMMAND):
        port = port or free_port()
        arguments = [*command, name, *self.arguments, "--port", port, *options]
        defaults = {"TURNTRACK_PARTITIONS": str(PARTITIONS)} | ({} if self.full else {"TURNTRACK_SESSION_TIMEOUT": "3"})
        log = self.folder / f"{name}-{len(self.services)}.log"
        self.services.append(Service(list(map(str, arguments)), port, log, defaults | (env or {})))
        return self.services[-1]

    def worker(self, *options, patch=None, **settings):
        """`patch` is code to run first, for a fault that nothing outside the process can time."""
        if patch:
            settings["command"] = [sys.executable, "-c", f"{patch}\nfrom turntrack.cli import main\nmain()"]
        return self.start("worker", "--rules", self.rules, *options, **settings)

    @cached_property
    def producer(self):
        return confluent_kafka.Producer(self.cluster.options | {"enable.idempotence": True})

    def send(self, events):
        if not self.sent and self.input not in self.admin.list_topics().topics:
            try:
                self.create()
            except confluent_kafka.KafkaException as error:  # a worker that is starting creates it too
                if error.args[0].code() != confluent_kafka.KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
        for count, event in enumerate(events, 1):
            self.producer.produce(self.input, json.dumps(event), event["session_id"])
            if count % 20_000 == 0:
                self.producer.flush()
        assert self.producer.flush(60) == 0
        self.sent += events

    def records(self, topic):
        """All that has been read of a topic so far."""
        if topic not in self._readers:
            found = self.admin.list_topics().topics.get(topic)
            if not found or not found.partitions:
                return []
            self._readers[topic] = reader = confluent_kafka.Consumer(
                self.cluster.options | {"group.id": "reader", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
            )
            reader.assign([confluent_kafka.TopicPartition(topic, partition, -2) for partition in found.partitions])
        records = self._records.setdefault(topic, [])
        while batch := self._readers[topic].consume(10_000, 0.02):
            records += [record for record in batch if not record.error()]
        return records

    def holds(self, topic):
        """All that the topic has at this moment."""
        found = self.admin.list_topics().topics.get(topic)
        options = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        reader = confluent_kafka.Consumer(self.cluster.options | options | {"fetch.wait.max.ms": 20})
        unread, records = set(found.partitions if found else ()), []
        reader.assign([confluent_kafka.TopicPartition(topic, partition, -2) for partition in unread])
        while unread:
            record = wait_until(lambda: reader.consume(1, 1))[0]
            if record.error():
                unread.discard(record.partition())
            else:
                records.append(record)
        reader.close()
        return records

    def read(self, *names):
        return [json.loads(record.value()) for name in names for record in self.records(f"{self.prefix}.{name}")]

    def wait_for(self, name, count):
        wait_until(lambda: len(self.records(f"{self.prefix}.{name}")) >= count)
        return self.read(name)

    def expected(self, **options):
        return values(plain(Tracker(rules=self.rules, **options).track(self.sent)))

    def assert_exact(self, dead_letters=0):
        """The outputs are those of an undisturbed run in one process, and any repeat is identical."""
        expected = self.expected()
        wait_until(lambda: len({update["id"] for update in self.read(*OUTPUTS)}) >= len(expected), 180)
        assert values(self.read(*OUTPUTS)) == expected
        letters = self.holds(f"{self.prefix}.dead-letters")
        assert len({json.loads(letter.value())["id"] for letter in letters}) == dead_letters

    def close(self):
        for service in self.services:
            service.kill()
            print(service.log_file.name, service.log, sep="\n")
        for reader in self._readers.values():
            reader.close()
