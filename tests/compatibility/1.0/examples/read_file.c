/* read-file-c URL PATH: writes a file to standard output. PATH starts at the URL's folder. */

#include <err.h>
#include <keyhole/client/keyhole.h>
#include <stdio.h>

static char buffer[1 << 20];

static int64_t check(int64_t result) {
  if (result < 0) errx(1, "%s", keyhole_last_error());
  return result;
}

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "usage: read-file-c URL PATH");

  keyhole_client* client = NULL;
  keyhole_file* file = NULL;
  keyhole_memory* registered = NULL;
  check(keyhole_connect(argv[1], NULL, &client));
  check(keyhole_open(client, argv[2], 0, 0, &file));
  check(keyhole_register(client, buffer, sizeof buffer, &registered)); /* optional */

  size_t size = sizeof buffer;
  for (uint64_t offset = 0; size == sizeof buffer; offset += size) {
    size = (size_t)check(keyhole_read(file, offset, buffer, sizeof buffer));
    if (fwrite(buffer, 1, size, stdout) != size) err(1, "standard output");
  }

  keyhole_unregister(registered);
  keyhole_close(file);
  keyhole_disconnect(client);
  return fflush(stdout) == 0 ? 0 : 1;
}
