import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses the topic settings that a managed service refuses, by its documents, if the topic is named after it. */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        for (Map.Entry<String, String> setting : request.configs().entrySet()) {
            String name = setting.getKey();
            boolean small = name.equals("segment.bytes") && Long.parseLong(setting.getValue()) < 50 << 20;
            if (request.topic().startsWith("confluent") && small
                    || request.topic().startsWith("serverless") && name.startsWith("segment.")) {
                throw new PolicyViolationException(name + " is not allowed at that value");
            }
        }
        if (request.topic().startsWith("closed")) {
            throw new PolicyViolationException("topics are made by ticket");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
