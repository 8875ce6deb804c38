"""Native sources that ship with the package."""
