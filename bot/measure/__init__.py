"""Gets samples and checks from both arms: one adapter for each tool."""
