"""Runs a function over every batch of a collection, on local processes.

A batch is named by its part and its number there. A sink that overwrites by that name holds each
document once, even if a batch ends elsewhere when it is read again, because of three rules:

1. A name always starts at the same key, which is where the last finished batch of its part ended.
2. A batch is read only once the end of the one before is on disk. So no later name exists while a
   batch can still be delivered again, and the next starts where the last delivery ended.
3. A batch is delivered again only once the process that had it is dead, or has given it up.
"""
