tunefleet_table_entry(compilers triton OpenTritonCompiler PRIVATE nlohmann_json::nlohmann_json)

# The script is compiled in, so that the worker needs no file beside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS serve.py)
file(READ serve.py script)
file(CONFIGURE OUTPUT triton_script.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
target_include_directories(tunefleet_compilers PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
