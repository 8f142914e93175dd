pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
tunefleet_library(unary PUBLIC tunefleet::access PRIVATE tunefleet::dial PkgConfig::nghttp2)
