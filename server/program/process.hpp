#pragma once

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

/// What keyhole-server does to its own process.
namespace keyhole::server {

/// Sets the umask, limits and capabilities that a file server needs. Returns a signalfd for SIGHUP,
/// SIGINT, SIGTERM and SIGUSR1. It must come before any thread is started or any device opened.
io::FileDescriptor prepare_process();

/// Tells systemd of a change of state, if that started this process.
void notify_service_manager(const char* state) noexcept;

}  // namespace keyhole::server
