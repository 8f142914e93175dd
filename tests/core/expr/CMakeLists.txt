find_package(rapidcheck CONFIG REQUIRED)
tunefleet_test(expr PRIVATE tunefleet::expr rapidcheck)
