"""Names and summaries from the user's own language model, through any server with OpenAI's chat interface."""
