"""How long each command and HTTP route takes, beside an earlier release."""
