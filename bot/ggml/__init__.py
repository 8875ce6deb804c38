"""All that knows ggml or llama.cpp. The engine and the report reach it only through hooks."""
