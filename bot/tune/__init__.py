"""`kerneldelta tune`: finds the best value for each shape, and proves it on fresh samples."""
