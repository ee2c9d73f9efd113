"""The ready signals, whose detector is shipped. `make signals` rebuilds it."""

# The speaker of each, in the order of the detector's outputs.
READY_SIGNALS = {
    "upset": "customer",
    "asks_for_person": "customer",
    "threatens_to_leave": "customer",
    "thanks": "customer",
    "resolved": "customer",
    "repeat_contact": "customer",
    "identity_check": "agent",
    "recording_notice": "agent",
    "offers_more_help": "agent",
    "apology": "agent",
    "promise": "agent",
}
