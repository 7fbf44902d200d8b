# Only the programs and the tests link this. It is no part of the installed libraries.
add_library(keyhole_diagnostics STATIC
  adapter/features.cpp
  adapter/sysfs.cpp
  audit/audit.cpp
  audit/fixture.cpp
  audit/holding.cpp
  audit/probing_responder.cpp
  redaction.cpp
  site.cpp
  traffic/data_check.cpp
  traffic/fence_check.cpp
  traffic/pinning_check.cpp
  traffic/scratch_client.cpp
  traffic/scratch_server.cpp
  traffic/timings.cpp)
add_library(keyhole::diagnostics ALIAS keyhole_diagnostics)
target_link_libraries(keyhole_diagnostics PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt)
if(KEYHOLE_VERBS)
  target_sources(keyhole_diagnostics PRIVATE adapter/adapter.cpp)
  target_link_libraries(keyhole_diagnostics PRIVATE PkgConfig::verbs)
else()
  target_sources(keyhole_diagnostics PRIVATE adapter/adapter_absent.cpp)
endif()
keyhole_configure(keyhole_diagnostics)
keyhole_hide_symbols(keyhole_diagnostics)

add_library(keyhole_metrics STATIC metrics/metrics.cpp)
add_library(keyhole::metrics ALIAS keyhole_metrics)
target_link_libraries(keyhole_metrics PUBLIC keyhole::rpcrdma PRIVATE PkgConfig::metrics)
keyhole_configure(keyhole_metrics)
keyhole_hide_symbols(keyhole_metrics)
