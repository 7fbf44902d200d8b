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

namespace keyhole::io {
namespace {

constexpr std::size_t granule = 128;
constexpr std::size_t size_classes = 16;
constexpr std::size_t most_per_class = 512;

struct FreeBlock {
  FreeBlock* next;
};

struct Cache {
  struct List {
    FreeBlock* first = nullptr;
    std::size_t length = 0;
  };

  ~Cache() {
    for (std::size_t index = 0; index < size_classes; ++index) {
      while (lists[index].first != nullptr) ::operator delete(pop(index));
      lists[index].length = most_per_class;  // later thread-exit code must not refill it
    }
  }

  void* pop(std::size_t index) noexcept {
    List& list = lists[index];
    ASAN_UNPOISON_MEMORY_REGION(list.first, (index + 1) * granule);
    --list.length;
    return std::exchange(list.first, list.first->next);
  }

  void push(std::size_t index, void* block) noexcept {
    List& list = lists[index];
    list.first = new (block) FreeBlock{list.first};
    ++list.length;
    // The link stays readable, for the leak checker to follow.
    ASAN_POISON_MEMORY_REGION(list.first + 1, ((index + 1) * granule) - sizeof(FreeBlock));
  }

  std::array<List, size_classes> lists;
};

thread_local Cache cache;

}  // namespace

void* allocate_block(std::size_t size) {
  const std::size_t index = size / granule;
  if (index >= size_classes) return ::operator new(size);
  if (cache.lists[index].first != nullptr) return cache.pop(index);
  return ::operator new((index + 1) * granule);
}

void free_block(void* block, std::size_t size) noexcept {
  const std::size_t index = size / granule;
  if (index < size_classes && cache.lists[index].length < most_per_class) {
    cache.push(index, block);
  } else {
    ::operator delete(block);
  }
}

}  // namespace keyhole::io
