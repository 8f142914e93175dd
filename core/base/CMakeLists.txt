pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
tunefleet_library(base HOT PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json PkgConfig::utf8proc)
