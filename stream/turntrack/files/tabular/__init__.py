"""Tables: their cells, their rows as turns, and the tables that hold calls in another way."""
