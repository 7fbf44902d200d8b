#include "keyhole/registration/exposure.hpp"

#include <algorithm>

namespace keyhole {
namespace {

std::string as_words(std::string name) {
  std::ranges::replace(name, '-', ' ');
  return name;
}

}  // namespace

Safety Exposure::safety() const noexcept {
  if (reach == Reach::exact_bytes && !both_directions && until == Until::completion) {
    return Safety::strict;
  }
  const bool own_pages = reach == Reach::exact_bytes || reach == Reach::whole_pages;
  if (reach == Reach::staging || (own_pages && until != Until::disconnect)) return Safety::lazy;
  return Safety::none;
}

const char* to_string(Safety safety) noexcept {
  switch (safety) {
    case Safety::none: return "none";
    case Safety::lazy: return "lazy";
    case Safety::strict: return "strict";
  }
  return "unknown";
}

const char* to_string(Exposure::Reach reach) noexcept {
  switch (reach) {
    case Exposure::Reach::exact_bytes: return "exact-bytes";
    case Exposure::Reach::whole_pages: return "whole-pages";
    case Exposure::Reach::staging: return "staging-memory";
    case Exposure::Reach::parent_region: return "whole-parent-region";
    case Exposure::Reach::known_memory: return "all-registered-buffers";
    case Exposure::Reach::address_space: return "all-memory";
  }
  return "unknown";
}

const char* to_string(Exposure::Until until) noexcept {
  switch (until) {
    case Exposure::Until::completion: return "completion";
    case Exposure::Until::just_after_completion: return "just-after-completion";
    case Exposure::Until::watermark_or_timer: return "watermark-or-timer";
    case Exposure::Until::disconnect: return "disconnect";
  }
  return "unknown";
}

const char* to_string(Exposure::Scope scope) noexcept {
  return scope == Exposure::Scope::connection ? "connection" : "domain";
}

std::string describe(const Exposure& exposure) {
  std::string text = as_words(to_string(exposure.reach));
  text += exposure.both_directions ? ", both directions" : ", one direction";
  if (exposure.scope == Exposure::Scope::connection) text += ", this connection";
  if (exposure.until == Exposure::Until::watermark_or_timer) {
    return text + ", up to " + std::to_string(exposure.linger.count()) + " ms after completion";
  }
  return text + ", until " + as_words(to_string(exposure.until));
}

}  // namespace keyhole
