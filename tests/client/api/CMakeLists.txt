# Through the installed headers and the shared library alone, as a program uses them.
tunefleet_test(api PRIVATE tunefleet::tunefleet)
