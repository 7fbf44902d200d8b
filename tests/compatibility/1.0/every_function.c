/* every-function URL: uses all of 1.0's keyhole.h on an empty folder that it may write to, and
 * prints the names of the statistics. */

#include <err.h>
#include <errno.h>
#include <keyhole/client/keyhole.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MUST(holds) \
  if (!(holds)) errx(1, "line %d: %s: %s", __LINE__, #holds, keyhole_last_error())

static char sent[100000];
static char received[sizeof sent];

/* A library whose struct has grown would write to `beyond`. */
struct guarded_attributes {
  struct keyhole_attributes attributes;
  char beyond[64];
};

static int is_recent(struct keyhole_time when) {
  const int64_t age = time(NULL) - when.seconds;
  return age > -60 && age < 60 && when.nanoseconds >= 0 && when.nanoseconds < 1000000000;
}

static void check_file(const struct keyhole_attributes* found, uint64_t size) {
  MUST(found->mode == (S_IFREG | 0640) && found->links == 1 && found->size == size);
  MUST(found->uid == geteuid() && found->gid == getegid());
  MUST(found->used % 512 == 0 && found->inode != 0 && found->filesystem != 0);
  MUST(is_recent(found->accessed) && is_recent(found->modified) && is_recent(found->changed));
  MUST(found->device_major == 0 && found->device_minor == 0);
}

static void check_guarded(const struct guarded_attributes* found, uint64_t size) {
  check_file(&found->attributes, size);
  for (size_t index = 0; index < sizeof found->beyond; ++index) MUST(found->beyond[index] == '!');
}

static void use_blocking_calls(keyhole_file* file) {
  MUST(keyhole_write(file, 3, sent, sizeof sent) == sizeof sent);
  MUST(keyhole_sync(file) == 0);
  MUST(keyhole_read(file, 3, received, sizeof received) == sizeof received);
  MUST(memcmp(sent, received, sizeof sent) == 0);
  MUST(keyhole_truncate(file, 10) == 0);
  MUST(keyhole_read(file, 3, received, sizeof received) == 7);

  struct guarded_attributes found;
  memset(&found, '!', sizeof found);
  MUST(keyhole_stat(file, &found.attributes) == 0);
  check_guarded(&found, 10);
}

/* Two at a time, so that the size of each struct matters too. */
static void complete(keyhole_client* client, struct keyhole_request first, int64_t first_result,
                     struct keyhole_request second, int64_t second_result) {
  first.context = &first_result;
  second.context = &second_result;
  const struct keyhole_request requests[] = {first, second};
  struct keyhole_completion done[2];
  MUST(keyhole_submit(client, requests, 2) == 0);
  MUST(keyhole_wait(client, done, 2, 2, -1) == 2);
  MUST(done[0].context != done[1].context);
  for (int index = 0; index < 2; ++index) {
    MUST(done[index].context == &first_result || done[index].context == &second_result);
    MUST(done[index].result == *(int64_t*)done[index].context);
  }
}

static void use_requests(keyhole_client* client, keyhole_file* file) {
  const size_t part = 60000;
  const size_t rest = sizeof sent - part;
  const struct keyhole_request stable = {KEYHOLE_WRITE, 0, file, 0, sent, part, NULL};
  const struct keyhole_request unstable = {
      KEYHOLE_WRITE_UNSTABLE, 0, file, part, sent + part, rest, NULL};
  complete(client, stable, (int64_t)part, unstable, (int64_t)rest);

  struct guarded_attributes found;
  memset(&found, '!', sizeof found);
  const struct keyhole_request syncing = {KEYHOLE_SYNC, 0, file, 0, NULL, 0, NULL};
  const struct keyhole_request asking = {KEYHOLE_STAT, 0, file, 0, &found, sizeof found.attributes,
                                         NULL};
  complete(client, syncing, 0, asking, 0);
  check_guarded(&found, sizeof sent);

  memset(received, 0, sizeof received);
  const struct keyhole_request head = {KEYHOLE_READ, 0, file, 0, received, part, NULL};
  const struct keyhole_request tail = {KEYHOLE_READ, 0, file, part, received + part, rest, NULL};
  complete(client, head, (int64_t)part, tail, (int64_t)rest);
  MUST(memcmp(sent, received, sizeof sent) == 0);

  struct keyhole_completion done;
  MUST(keyhole_submit(client, &head, 1) == 0);
  keyhole_cancel(client);
  MUST(keyhole_wait(client, &done, 1, 1, 30000000000) == 1);
  MUST(done.result == -ECANCELED || done.result == (int64_t)part);
  MUST(keyhole_wait(client, &done, 0, 1, 0) == 0);
  MUST(keyhole_wait(client, &done, 1, 1, 0) == -EINVAL);
}

static int visit_entry(void* result, const char* name, const struct keyhole_attributes* found) {
  MUST(strcmp(name, "renamed") == 0 && found != NULL);
  check_file(found, sizeof sent);
  return *(int*)result;
}

static void use_names(keyhole_client* client) {
  keyhole_file* folder = NULL;
  int result = 7;
  MUST(keyhole_mkdir(client, "folder", 0750) == 0);
  MUST(keyhole_rename(client, "file", "folder/renamed") == 0);
  MUST(keyhole_open(client, "folder", 0, 0, &folder) == 0);
  MUST(keyhole_list(folder, visit_entry, &result) == 7);
  keyhole_close(folder);
  MUST(keyhole_rmdir(client, "folder") == -ENOTEMPTY);
  MUST(keyhole_unlink(client, "folder/renamed") == 0);
  MUST(keyhole_rmdir(client, "folder") == 0);
  MUST(keyhole_open(client, "folder", 0, 0, &folder) == -ENOENT);
  MUST(*keyhole_last_error() != '\0');
}

static void print_name(void* stream, const char* name, const char* value) {
  MUST(*value != '\0');
  fprintf(stream, "%s\n", name);
}

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "usage: every-function URL");
  for (size_t index = 0; index < sizeof sent; ++index) sent[index] = (char)(index % 251);

  keyhole_client* client = NULL;
  keyhole_memory* memory = NULL;
  keyhole_file* file = NULL;
  MUST(keyhole_connect(argv[1], "no-such-option", &client) == -EINVAL);
  MUST(keyhole_connect(argv[1], "registration=frwr", &client) == 0);
  MUST(keyhole_register(client, sent, sizeof sent, &memory) == 0);
  MUST(keyhole_open(client, "file", KEYHOLE_CREATE, 0640, &file) == 0);
  keyhole_close(file);
  MUST(keyhole_open(client, "file", KEYHOLE_CREATE | KEYHOLE_EXCLUSIVE, 0640, &file) == -EEXIST);
  MUST(keyhole_open(client, "file", KEYHOLE_CREATE, 0600, &file) == 0);

  use_blocking_calls(file);
  use_requests(client, file);
  use_names(client);
  MUST(keyhole_statistics(client, print_name, stdout) == 0);

  keyhole_unregister(memory);
  keyhole_disconnect(client);
  keyhole_close(file);
  return 0;
}
