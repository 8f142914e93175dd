find_path(TUNEFLEET_LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED) # It is loaded at run time.
tunefleet_table_entry(compilers host OpenHostCompiler)
target_include_directories(tunefleet_compilers SYSTEM PRIVATE ${TUNEFLEET_LIBDW_INCLUDE_DIR})
