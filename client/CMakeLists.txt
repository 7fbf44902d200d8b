keyhole_library(client
  client.cpp
  connections.cpp
  mounting.cpp
  options.cpp
  session.cpp
  session_names.cpp
  text.cpp
  transfer.cpp
  url.cpp)
target_link_libraries(keyhole_client PUBLIC keyhole::rpcrdma PRIVATE fmt::fmt)

keyhole_program(keyhole
  tools/cat.cpp
  tools/copy.cpp
  tools/copy_context.cpp
  tools/doctor.cpp
  tools/doctor_devices.cpp
  tools/doctor_server.cpp
  tools/download.cpp
  tools/interruption.cpp
  tools/list.cpp
  tools/local_io.cpp
  tools/local_stream.cpp
  tools/main.cpp
  tools/ping.cpp
  tools/remote.cpp
  tools/remote_draft.cpp
  tools/report.cpp
  tools/upload.cpp)
target_link_libraries(keyhole PRIVATE
  keyhole::client CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
