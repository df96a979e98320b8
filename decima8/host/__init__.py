"""The user's machine: files, the cache folder and external tools."""
