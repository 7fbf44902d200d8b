#pragma once

#include <unordered_set>

#include "device.hpp"
#include "memlock.hpp"

namespace fake_verbs {

/// Addresses, either of the process or as a key presents them.
struct Range {
  bool contains(Range inner) const {
    return inner.start >= start && inner.length <= length &&
           inner.start - start <= length - inner.length;
  }

  std::uint64_t start = 0;
  std::uint64_t length = 0;
};

struct Domain : ibv_pd, ContextUse {
  static constexpr const char* kind = "protection domain";

  explicit Domain(Context& opened);

  int users = 0;

 private:
  Use counted_;
};

struct Region : ibv_mr {
  static constexpr const char* kind = "memory region";
  enum class Paging { present, faulted, unmapped };

  Region(Domain& parent, void* memory, Range presented, unsigned rights, Charge charge);
  ~Region();

  bool allows(unsigned rights) const { return (access & rights) == rights; }
  /// Where in the process a part of `range` is.
  Range locate(Range part) const;
  /// Resolves the page faults that an access to a part of `range` meets.
  Paging page_in(Range part, bool writing);

  Domain& domain;
  const Range range;
  const unsigned access;
  bool valid = true;
  int bound_windows = 0;

 private:
  Charge charge_;
  Use domain_use_;
  Use counted_;
  std::unordered_set<std::uint64_t> readable_pages_;
  std::unordered_set<std::uint64_t> writable_pages_;
};

struct Window : ibv_mw {
  static constexpr const char* kind = "memory window";

  struct Binding {
    Binding(Region& parent, Range bounds, unsigned rights, std::uint32_t bound_by)
        : region(parent),
          range(bounds),
          access(rights),
          queue_pair(bound_by),
          use_(parent.bound_windows) {}

    Region& region;
    const Range range;
    const unsigned access;
    const std::uint32_t queue_pair;

   private:
    Use use_;
  };

  Window(Domain& parent, ibv_mw_type asked);
  ~Window();

  Domain& domain;
  /// Whether it acts as type 2: it belongs to one queue pair, and is invalidated between binds.
  const bool narrow;
  /// The key that the device knows. `rkey` is the program's copy, and runs ahead of it.
  std::uint32_t key;
  std::optional<Binding> binding;

 private:
  Use domain_use_;
  Use counted_;
};

struct ForkSupport {
  ibv_fork_status status = IBV_FORK_UNNEEDED;
  bool too_late = false;
};

ibv_mw* allocate_window(ibv_pd* handle, ibv_mw_type type);
int free_window(ibv_mw* handle);
int advise_region(ibv_pd* handle, ibv_advise_mr_advice advice, std::uint32_t flags, ibv_sge* list,
                  std::uint32_t count);

}  // namespace fake_verbs
