"""`mosesplug improve`: from a working Moses system to a better one."""
