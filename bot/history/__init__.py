"""The store of nights, runs and notes: its records, its files and its branch."""
