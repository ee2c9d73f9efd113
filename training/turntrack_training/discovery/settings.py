"""The settings of discovery. They are the same for all calls.

`python -m benchmarks.discovery_settings` takes them out in turn, and shows what is lost. Evidence is in nats.
"""

# Clusters
DIMENSIONS = 50  # of a passage's vector
SIZE_POWER = 0.35  # how much sooner small clusters are merged. Ward's rule has 1, but topics differ widely in size
PASSAGES = (40, 80, 160, 320)  # the sizes that are tried, in words

# Passages and whole calls
PASSAGE_START = 24  # clusters, where no count asks for more
NEIGHBOURS = 12  # towards which each passage is pulled
PULLS = 4
SHARED = 24  # directions in which the caller's and the agent's words agree
MEANING = 0.75  # how much of a short call's vector is the shipped encoder's, and not its words
SHORT_CALL = 45  # words, beyond which an encoder's vector gives way to the words
MANY_TOPICS = 20  # from which they are taken to be of like size
ALIKE = 0.4  # the cosine above which two clusters are one topic
ALIKE_SHARED = 0.45  # the same in the `SHARED` directions, which are too few to keep small topics far apart
OWN_WORD = 15.0  # the least evidence that some word is a cluster's own. Chance gives the best of all words about 10
RECUTS = 3  # rounds in which the ends of passages move to where the topic changes

# Stretches of turns
STRETCH_START = 40  # clusters, where no count asks for more. With fewer, like steps of two topics fall into one
TURN_DIMENSIONS = 200  # of a turn's vector
REACH = 6  # turns, within which a topic is taken to last
HABIT = 0.7  # how much of the agreement between far turns is put down to the speakers' habits
RELATED = 0.28  # the likeness of their telling words, above which two clusters are one topic
SEQUEL_WEIGHT = 0.5  # what it adds to that if the one always follows the other
CONTINUES = 0.2  # the likeness in meaning, beyond that of all calls, which such a sequel needs
SAME_MEANING = 0.75  # the plain cosine between their meanings that will do instead
DISTINCT = 8.0  # the evidence by which a topic explains its usual segment better than any other does
DISTINCT_A_WORD = 0.3  # the same for each telling word, where that comes to less

# Topics that are only named or described
GOOD_FIT = 0.25  # the likeness to its description that a topic's best cluster is expected to reach

# Phrases
PRECISION = 0.67  # the least share of a phrase's uses that lie in its topic
LISTED = 0.35  # a cluster belongs to a list that catches this share of what its own phrases catch

# Names. A phrase's score starts as the log of how telling it is
NAME_MEANING = 80.0  # times the cosine between the phrase and its topic's reasons
NAME_CONTRAST = 0.9  # how much of its cosine with the nearest other topics is taken off that
NAME_BRIEF = 10  # words in a reason, beyond which its meaning counts for less
NAME_FORM = 2.0  # for having several words, and again for a word such as "cancel" or "damaged"

# Clues for the tagger
PHRASE = 2.5  # evidence for a topic, in a turn that has one of its phrases
CLUSTER = 10.0  # for a topic, over a stretch of its cluster
UNANNOUNCED = 1.5  # against a segment that begins without a phrase
SECOND_REASON = 4.0  # against a change of topic, where calls mostly have one reason
