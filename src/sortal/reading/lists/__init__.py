"""A list of classes, and the rows that go with one."""
