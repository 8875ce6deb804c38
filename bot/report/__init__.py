"""A judged run as markdown, terminal text, JSON or CSV."""
