"""One page about how a team's calls run."""
