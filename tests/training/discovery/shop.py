"""Model-written chats of a shop, in ordinary English, whose topics are known."""

import random

from tests.support import say

# For each topic: how the customer raises it, what else they say, and what the agent says.
LINES = {
    "PARCEL": (
        ["I have not received my parcel from the courier", "I have not received my parcel, is the delivery late?"],
        ["the tracking page shows no delivery", "the courier left no card", "when is the parcel delivered?"],
        ["the parcel is at the depot", "I will chase the courier about the delivery", "tracking shows a late parcel"],
    ),
    "PASSWORD": (
        ["I want to reset my password, the login fails", "please reset my password, as my login is locked"],
        ["the login page rejects the password", "my username is locked", "where is the password link?"],
        ["I sent a password link", "your login is unlocked", "type your username and a fresh password"],
    ),
    "BOOKING": (
        ["I would like to book a room at the hotel", "can I book a room for two nights?"],
        ["a double room with breakfast", "the hotel by the sea for two nights", "is the room quiet?"],
        ["the hotel has a double room", "breakfast comes with the room", "your room is booked for two nights"],
    ),
    "PAYING": (
        ["I also have to pay my gas bill by card", "next, can I pay my gas bill?"],
        ["the debit card, for the full amount", "is there a fee on the bill?", "charge the amount to my card"],
        ["the amount on the bill is due", "which card will you pay with?", "the payment of the bill went through"],
    ),
}
SCRIPTS = [
    "Our summer promotion gives members double loyalty points until August.",
    "Please stay for a brief survey, and rate my performance from one to ten stars.",
]
NOTICE = "Visitor uploaded: {} URL: #URL# Type: image/jpeg Size: #NUMBER#"


def chats(subjects, count=90, noise=False):
    """Events, with the true topic in `truth`. Each call has the topics of one of the `subjects`, in their order."""
    rng, events = random.Random(0), []
    for call in range(count):
        turns = [
            ("customer", "hello", "OPEN"),
            ("agent", f"hello, how can I help? {noise * rng.choice(SCRIPTS)}", "OPEN"),
        ]
        for topic in subjects[call % len(subjects)]:
            reasons, customers, agents = LINES[topic]
            for customer, agent in zip(
                [rng.choice(reasons), *rng.sample(customers, 2)], rng.sample(agents, 3), strict=True
            ):
                if noise and rng.random() < 0.2:
                    customer += ". " + NOTICE.format(
                        rng.choice(["#ID#", "#ID#", "#ID#", "#ID#", "#ID#", f"scan{call}.jpg"])
                    )
                turns += [("customer", customer, topic), ("agent", agent, topic)]
        turns += [("customer", "thanks, goodbye", "CLOSE"), ("agent", "goodbye", "CLOSE")]
        events += [say(f"call-{call}", text, speaker, truth=topic) for speaker, text, topic in turns]
    return events
