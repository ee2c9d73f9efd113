"""The Faust worker, and the other commands that talk to Kafka."""
