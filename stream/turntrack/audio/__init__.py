"""From recordings and live telephone audio to ordinary events. Needs the `audio` extra."""
