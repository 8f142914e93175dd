tunefleet_library(
  report
  PUBLIC tunefleet::display tunefleet::space tunefleet::stats
  PRIVATE tunefleet::connection tunefleet::flags tunefleet::imports tunefleet::job)

# The page's files and Chart.js are compiled in, as string constants.
find_file(TUNEFLEET_CHART_JS chart.min.js REQUIRED
          PATHS /usr/share/javascript/chart.js /usr/local/share/javascript/chart.js
          DOC "chart.min.js of Chart.js 3, which Debian has in libjs-chart.js")
set(constants "")
function(embed name)
  string(APPEND constants "constexpr std::string_view ${name} = {")
  set(text "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} piece)
    string(APPEND text "${piece}")
  endforeach()
  string(LENGTH "${text}" bytes)
  set(constants "${constants}R\"page(${text})page\", ${bytes}};\n" PARENT_SCOPE)
endfunction()
file(GLOB scripts CONFIGURE_DEPENDS page/*.js)
embed(kPageHtml page/page.html)
embed(kPageStyle page/page.css)
embed(kPageScript ${scripts})
embed(kChartLibrary ${TUNEFLEET_CHART_JS})
file(CONFIGURE OUTPUT page_files.inc CONTENT "@constants@" @ONLY)
target_include_directories(tunefleet_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
