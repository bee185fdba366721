"""What a table offers, and the functions that take one: names, samples, and several tables as one."""
