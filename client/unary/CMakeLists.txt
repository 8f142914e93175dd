pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
tunefleet_library(unary PUBLIC tunefleet::address tunefleet::system PRIVATE PkgConfig::nghttp2)
