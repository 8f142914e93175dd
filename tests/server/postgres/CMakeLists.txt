pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
tunefleet_test(private_postgres PRIVATE tunefleet::private_postgres PkgConfig::libpq)
