"""Times and checks the cases of a checkout's own test-backend-ops, in pairs."""
