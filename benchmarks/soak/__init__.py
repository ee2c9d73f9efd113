"""Three brokers and several workers under load and faults, compared with an undisturbed run."""
