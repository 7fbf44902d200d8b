#include "keyhole/rpcrdma/io/block_cache.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else  // Clang ships that header separately, with the sanitizers
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

#include <array>
#include <new>
#include <utility>

#include "keyhole/registration/non_movable.hpp"

namespace keyhole::io {
namespace {

constexpr std::size_t granule = 128;
constexpr std::size_t size_classes = 16;
constexpr std::size_t most_per_class = 512;

struct FreeBlock {
  FreeBlock* next;
};

// It has no destructor, so that using it takes no check of whether it has been constructed.
struct Cache {
  struct List {
    FreeBlock* first = nullptr;
    std::size_t room = 0;  // none before and after the life of the thread's CacheLifetime
  };

  void* pop(std::size_t index) noexcept {
    List& list = lists[index];
    ASAN_UNPOISON_MEMORY_REGION(list.first, (index + 1) * granule);
    ++list.room;
    return std::exchange(list.first, list.first->next);
  }

  void push(std::size_t index, void* block) noexcept {
    List& list = lists[index];
    list.first = new (block) FreeBlock{list.first};
    --list.room;
    // The link stays readable, for the leak checker to follow.
    ASAN_POISON_MEMORY_REGION(list.first + 1, ((index + 1) * granule) - sizeof(FreeBlock));
  }

  std::array<List, size_classes> lists;
};

constinit thread_local Cache cache;

struct CacheLifetime : NonMovable {
  CacheLifetime() noexcept {
    for (Cache::List& list : cache.lists) list.room = most_per_class;
  }
  ~CacheLifetime() {
    for (std::size_t index = 0; index < size_classes; ++index) {
      while (cache.lists[index].first != nullptr) ::operator delete(cache.pop(index));
      cache.lists[index].room = 0;
    }
  }
};

[[gnu::noinline]] void free_without_room(void* block) noexcept {
  static thread_local const CacheLifetime lifetime;
  ::operator delete(block);
}

}  // namespace

void* allocate_block(std::size_t size) {
  const std::size_t index = size / granule;
  if (index >= size_classes) return ::operator new(size);
  if (cache.lists[index].first != nullptr) return cache.pop(index);
  return ::operator new((index + 1) * granule);
}

void free_block(void* block, std::size_t size) noexcept {
  const std::size_t index = size / granule;
  if (index < size_classes && cache.lists[index].room > 0) {
    cache.push(index, block);
  } else {
    free_without_room(block);
  }
}

}  // namespace keyhole::io
