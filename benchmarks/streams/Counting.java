import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The job of peer_jobs.py in Kafka Streams. Its arguments are the broker, the prefix, a folder and the linger. */
public class Counting extends ContextualProcessor<String, byte[], String, byte[]> {
    static final ObjectMapper JSON = new ObjectMapper();
    static final int STATE_BYTES = 1500;

    public void process(Record<String, byte[]> record) {
        KeyValueStore<String, byte[]> calls = context().getStateStore("calls");
        byte[] state = calls.get(record.key());
        int turn = state == null ? 0 : ByteBuffer.wrap(state).getInt();
        calls.put(record.key(), ByteBuffer.allocate(STATE_BYTES).putInt(turn + 1).array());
        try {
            JsonNode event = JSON.readTree(record.value());
            ObjectNode update = JSON.createObjectNode().put("turn", turn);
            update.set("session_id", event.get("session_id"));
            update.set("utterance_id", event.get("utterance_id"));
            context().forward(record.withValue(JSON.writeValueAsBytes(update)));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static void main(String[] arguments) {
        String prefix = arguments[1];
        Properties settings = new Properties();
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("application.id", prefix);
        settings.put("state.dir", arguments[2]);
        settings.put("producer.linger.ms", arguments[3]);
        settings.put("producer.batch.size", 1 << 18);
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        var store = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("calls"), Serdes.String(), Serdes.ByteArray());
        Topology topology = new Topology()
                .addSource("utterances", prefix + ".utterances")
                .addProcessor("count", Counting::new, "utterances")
                .addStateStore(store.withCachingEnabled(), "count")
                .addSink("topics", prefix + ".topics", "count")
                .addSink("states", prefix + ".states", "count");
        new KafkaStreams(topology, settings).start();
    }
}
