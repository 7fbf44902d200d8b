/* An ordinary rpcgen program, which knows nothing of RDMA. */

typedef unsigned numbers<>;

program SORT_PROGRAM {
  version SORT_VERSION {
    numbers SORT(numbers) = 1;
  } = 1;
} = 0x20000043;
