# Builds everything under the sanitizers that TUNEFLEET_SANITIZE names.

if(TUNEFLEET_SANITIZE)
  add_compile_options(-fsanitize=${TUNEFLEET_SANITIZE} -fno-sanitize-recover=undefined
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TUNEFLEET_SANITIZE})
  # Linked into each program, since children do not always inherit the environment.
  add_library(tunefleet_sanitizer_options OBJECT cmake/sanitizer_options.cc)
  set(TUNEFLEET_SANITIZER_OPTIONS tunefleet_sanitizer_options)
endif()
