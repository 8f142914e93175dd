tunefleet_test(recordings PRIVATE tunefleet::recordings tunefleet::system ZLIB::ZLIB)
