#pragma once

#include <span>
#include <string>
#include <string_view>

namespace keyhole::diagnostics {

/// Replaces each word that is one of `names` or holds an IP address, a MAC address or a GUID. A
/// word in doubt is replaced, so a version with four parts is too.
std::string redact(std::string_view text, std::span<const std::string> names = {});

/// udev can name a device after its GUID or its MAC address, as in "rocex5254001234560000".
bool holds_hardware_address(std::string_view name);

}  // namespace keyhole::diagnostics
