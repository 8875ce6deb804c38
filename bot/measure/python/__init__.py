"""What a probe in Python needs: its own modules and caches, and proof that it used them."""
