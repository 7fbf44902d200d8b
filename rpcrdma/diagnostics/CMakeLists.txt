# Only the programs and the tests link this. It is no part of the installed libraries.
add_library(keyhole_diagnostics STATIC
  audit/audit.cpp
  audit/fixture.cpp
  audit/holding.cpp
  audit/probing_responder.cpp
  site.cpp)
add_library(keyhole::diagnostics ALIAS keyhole_diagnostics)
target_link_libraries(keyhole_diagnostics PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt)
keyhole_configure(keyhole_diagnostics)
keyhole_hide_symbols(keyhole_diagnostics)
