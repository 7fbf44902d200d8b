/* sort-client HOST COUNT [OPTIONS]: has the server sort that many numbers, and checks them. */

#include <err.h>
#include <keyhole/rpcrdma/tirpc.h>
#include <stdio.h>
#include <stdlib.h>

#include "sort.h"

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: sort-client HOST COUNT [OPTIONS]");

  /* Over TCP this would be clnt_create(host, SORT_PROGRAM, SORT_VERSION, "tcp"). */
  CLIENT* client = keyhole_clnt_create(argv[1], SORT_PROGRAM, SORT_VERSION, argv[3]);
  if (client == NULL) errx(1, "%s", keyhole_tirpc_error());

  const u_int count = (u_int)strtoul(argv[2], NULL, 10);
  numbers list = {count, calloc(count, sizeof(u_int))};
  if (list.numbers_val == NULL) err(1, "calloc");
  for (u_int index = 0; index < count; ++index) list.numbers_val[index] = count - 1 - index;

  numbers* sorted = sort_1(&list, client);
  if (sorted == NULL) errx(1, "%s", keyhole_tirpc_error());
  if (sorted->numbers_len != count) errx(1, "%u numbers came back", sorted->numbers_len);
  for (u_int index = 0; index < count; ++index) {
    if (sorted->numbers_val[index] != index) errx(1, "number %u is out of place", index);
  }
  printf("%u numbers are in order\n", count);

  clnt_freeres(client, (xdrproc_t)xdr_numbers, sorted);
  free(list.numbers_val);
  clnt_destroy(client);
  return 0;
}
