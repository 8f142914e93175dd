tunefleet_test(language PRIVATE tunefleet::language)
