"""The review of signals: a person's answers teach each signal, and then measure its precision and recall."""
