find_library(TUNEFLEET_FFI_LIBRARY NAMES libffi_pic.a ffi REQUIRED)
find_path(TUNEFLEET_FFI_INCLUDE_DIR ffi.h REQUIRED)
tunefleet_table_entry(backends host OpenHostContext PRIVATE tunefleet::inputs ${TUNEFLEET_FFI_LIBRARY})
target_include_directories(tunefleet_backends SYSTEM PRIVATE ${TUNEFLEET_FFI_INCLUDE_DIR})
