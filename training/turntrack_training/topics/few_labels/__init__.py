"""Training and scoring when a person has labelled only a few of the calls."""
