find_package(Eigen3 CONFIG REQUIRED)

tunefleet_test(search PRIVATE tunefleet::search Eigen3::Eigen)
