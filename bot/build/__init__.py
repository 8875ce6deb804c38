"""Git checkouts and cached builds."""
