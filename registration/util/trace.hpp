#pragma once

#define SDT_USE_VARIADIC  // NOLINT(*-macro-usage)
#include <sys/sdt.h>

/// A static tracepoint (USDT) of the provider "keyhole". It is one no-op instruction until a tracer
/// attaches. docs/monitoring.md lists them.
// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): the name goes into an ELF note
#define KEYHOLE_TRACE(name, ...) STAP_PROBEV(keyhole, name, __VA_ARGS__)
