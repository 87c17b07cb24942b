"""The compiled shim, and the sources that `mosesplug moses install` copies."""
