/* How many jobs share each file, whether they are threads or processes. */

#include <stdatomic.h>
#include <sys/mman.h>

#include "keyhole/client/fio/job.h"

enum { slot_count = 1 << 18 };

/* NOLINTBEGIN(readability-identifier-naming) */
struct slot {
  atomic_uint_fast64_t name; /* a hash; 0 while the slot is free */
  atomic_int users;
};

static struct slot* slots;
/* NOLINTEND(readability-identifier-naming) */

/* fio loads its engines before it forks. */
__attribute__((constructor)) static void map_shared_memory(void) {
  void* memory = mmap(NULL, slot_count * sizeof *slots, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  slots = memory == MAP_FAILED ? NULL : memory;
}

static uint64_t hash_on(uint64_t hash, const char* text) {
  for (; *text; ++text) hash = (hash ^ (unsigned char)*text) * 0x100000001B3; /* FNV-1a */
  return hash;
}

int count_users(const struct thread_data* td, const struct fio_file* f, int change) {
  const uint64_t name =
      hash_on(hash_on(1, ((const struct job_options*)td->eo)->url), path_of(f)) | 1;
  for (unsigned probe = 0; slots && probe < slot_count; ++probe) {
    struct slot* slot = &slots[((name >> 32) + probe) % slot_count];
    uint_fast64_t found = 0;
    if (atomic_compare_exchange_strong(&slot->name, &found, name) || found == name)
      return slot->users += change;
  }
  return 0;
}
