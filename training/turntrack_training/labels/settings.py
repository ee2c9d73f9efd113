"""The settings of the tagger, and of how words are counted. They are the same for all calls.

`python -m benchmarks.discovery_settings` takes out each in turn, and shows what is lost. Evidence is in nats.
"""

# Words
FUNCTION_WEIGHT = 0.4  # of a pronoun, filler or the like, beside a word that names something
PRIOR_WORDS = 300  # of general speech, with which each topic starts
RAMBLING = 400  # words in a segment, from which half of a topic's speech is taken to be general
WORD_WEIGHT = 0.8  # below 1, since words are not independent
FOLDS = 4  # into which calls are dealt, so that each is judged by the words of the others
SENTENCE = 5  # words; a shorter turn, such as a name or "yes", says less of the call's reason
LONG_CALL = 500  # words, from which topics that last for passages are looked for

# The tagger
ROUNDS = 4
STAY = 0.9  # the chance that a topic goes on, until it is learned
BEGINNING_WEIGHT = 0.25  # of each word, in telling B from I

# From a few labels
PERSON_WEIGHT = 15.0  # of a turn that a person labelled, in learning a topic's words
VECTOR_WEIGHT = 0.25  # of the evidence from a turn's vectors
