"""Tables in and out. Only this package knows which format a table has: see registry.py."""
