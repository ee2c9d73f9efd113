"""The strict level: names, street addresses, dates of birth and every identifier."""
