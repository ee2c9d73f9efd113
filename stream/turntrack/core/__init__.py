"""Events and sessions in, updates out. Nothing here touches Kafka or reads a clock."""
