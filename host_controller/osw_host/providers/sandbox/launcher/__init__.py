"""The program that makes a sandbox's namespaces and mounts, and starts init.sh in them.

It runs before every sandbox, in a Python without `site`, so it imports only the standard library.
"""
