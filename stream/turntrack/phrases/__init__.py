"""The one normaliser and the one phrase matcher, which rules, search and the topics file share."""
